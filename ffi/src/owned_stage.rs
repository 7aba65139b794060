//! A stage once the library has taken it over.

use crate::arguments;
use crate::item::ItemType;
use crate::stage::{Stage, check_sizes};
use crate::status::Result;

/// A stage that the library has taken over, and whose state it frees.
pub(crate) struct OwnedStage {
    pub stage: Stage,
    pub items: ItemType,
    /// With the keys that the next stage wants.
    pub results: ItemType,
}

// SAFETY: the header says that callbacks and states are used on any thread.
unsafe impl Send for OwnedStage {}
// SAFETY: the library only reads it. Only a map shares its state, as the header says.
unsafe impl Sync for OwnedStage {}

impl OwnedStage {
    pub(crate) fn new(stage: &Stage) -> Self {
        Self {
            stage: *stage,
            items: ItemType { size: stage.item_size, keys: stage.keys },
            results: ItemType { size: stage.result_size, keys: None },
        }
    }

    pub(crate) fn check(&self) -> std::result::Result<(), &'static str> {
        check_sizes(self.items.size, self.results.size)?;
        if self.stage.map.is_some() == self.stage.generator.item.is_some() {
            return Err("needs either `map` or `generator.item`");
        }
        Ok(())
    }

    /// Only during the call that gave the stage, after which the string may be gone.
    pub(crate) unsafe fn name(&self) -> Result<Option<&str>> {
        // SAFETY: the program has promised that the string is valid during the call.
        unsafe { arguments::text(self.stage.name, "name") }
    }
}

impl Drop for OwnedStage {
    fn drop(&mut self) {
        if let Some(free) = self.stage.free_state {
            // SAFETY: the state is the stage's own, and no filter is left to use it.
            unsafe { free(self.stage.state) };
        }
    }
}
