//! Random filter programs. Every choice is a hash of a stage's memory and its input, so any item
//! that is lost, doubled or reordered changes the output.

use dynpipe::checkpoint::{Persist, decode, encode};
use dynpipe::{Context, Fault, Filter, Generator, Mark, Outcome, Pipe, Run, Spawner, Step};
use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Packet {
    pub(crate) value: u64,
    keys: [Option<u8>; 2],
}

impl Packet {
    pub(crate) fn of(value: u64) -> Self {
        Self { value, keys: [None; 2] }
    }

    /// For a merge by time. Ties and disorder are both common.
    pub(crate) fn time(&self) -> i64 {
        (self.value % 64 + self.value % 7 * self.value.trailing_zeros() as u64 * 8) as i64
    }

    /// What a partition goes by. Packets with few keys crowd into a few lanes.
    pub(crate) fn route(&self) -> u64 {
        self.keys[0].map_or(self.value, u64::from)
    }
}

/// The odds of each action, in 256ths.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Program {
    keyed: u8,
    keys: u8,
    drop: u8,
    emit: u8,
    multiply: u8,
    die: u8,
    watch: u8,
    mark: u8,
    timer: u8,
    spawn: u8,
    /// In 65,536ths.
    fail: u8,
    generator_dies: u8,
    /// Filters that only keep or drop, and do so in `batch` too.
    sifts: bool,
    most_filters: u32,
}

impl Program {
    pub(crate) fn random(random: &mut Rng, keyed: bool) -> Self {
        let mut odds = |most: u8| if random.bool() { random.u8(..=most) } else { 0 };
        Self {
            drop: odds(40),
            emit: odds(30),
            multiply: odds(30),
            die: odds(20),
            watch: odds(60),
            mark: odds(3),
            timer: odds(255),
            fail: odds(20).saturating_sub(10),
            generator_dies: odds(4) / 4,
            sifts: odds(2) == 1,
            keyed: if keyed { [128, 250, 255][random.usize(..3)] } else { 0 },
            keys: random.u8(1..40),
            spawn: random.u8(10..),
            most_filters: [3, 20, 20, 150][random.usize(..4)],
        }
    }

    pub(crate) fn packet(&self, seed: u64) -> Packet {
        let mut dice = Rng::with_seed(seed);
        let is_keyed = dice.u8(..255) < self.keyed;
        let keys = [is_keyed, is_keyed && dice.bool()].map(|has| has.then(|| dice.u8(..self.keys)));
        Packet { value: dice.u64(..), keys }
    }

    /// A pure function of the packet, which rarely fails.
    pub(crate) fn transform(&self, packet: Packet) -> Result<Packet, String> {
        let mut dice = Rng::with_seed(packet.value);
        if dice.u16(..) < 16 * u16::from(self.fail) {
            return Err(format!("fault {}", packet.value));
        }
        Ok(self.packet(dice.u64(..)))
    }

    /// The same program for one of so many lanes, which share its filters between them.
    pub(crate) fn shared_by(self, lanes: usize) -> Self {
        Self { most_filters: self.most_filters.div_ceil(lanes as u32), ..self }
    }

    pub(crate) fn pipe(self, given: u64) -> Pipe<Mother> {
        let mut pipe = Pipe::new(Mother(Node::new(self, 0), 0));
        for seed in 0..given {
            let keys = [seed % u64::from(self.keys)];
            pipe.push_with_timer(Node::new(self, seed), keys, 20 * seed as i64);
        }
        pipe.persistent()
    }
}

pub(crate) struct Node {
    program: Program,
    memory: u64,
    savings: u8,
    /// What is left to say, and the answer after that.
    backlog: (std::vec::IntoIter<Packet>, Step),
}

impl Node {
    fn new(program: Program, memory: u64) -> Self {
        Self { program, memory, savings: 2, backlog: (Vec::new().into_iter(), Step::Next) }
    }

    fn absorb(&mut self, value: u64) -> Rng {
        self.memory = Rng::with_seed(self.memory ^ value).u64(..);
        Rng::with_seed(self.memory)
    }

    fn sift(&mut self, packet: &mut Packet) -> bool {
        let mut dice = self.absorb(packet.value);
        packet.value = dice.u64(..);
        dice.u8(..) >= self.program.drop
    }

    fn plan(&mut self, dice: &mut Rng, copies: usize, dies: u8) {
        let copies = (0..copies).map(|_| self.program.packet(dice.u64(..)));
        let copies = copies.collect::<Vec<_>>().into_iter();
        self.backlog = (copies, if dice.u8(..) < dies { Step::Die } else { Step::Next });
    }

    fn may_fail(&self, dice: &mut Rng) -> Outcome {
        if dice.u16(..) < self.program.fail.into() {
            return Err(format!("fault {}", self.memory).into());
        }
        Ok(Step::Next)
    }

    /// Draws against `odds`, and wins only a few times in a filter's life, which bounds the output.
    fn splurges(&mut self, dice: &mut Rng, odds: u8) -> bool {
        let wins = self.savings > 0 && dice.u8(..) < odds;
        self.savings -= u8::from(wins);
        wins
    }

    fn act(&mut self, mut dice: Rng, cx: &mut Context<Self>) -> Outcome {
        let program = self.program;
        if self.splurges(&mut dice, program.emit) {
            cx.emit(program.packet(self.memory));
        }
        if dice.u8(..) < program.watch {
            cx.watch(dice.u8(..program.keys).into());
            cx.unwatch(dice.u8(..program.keys).into());
        }
        // Both the watermark that it sees and the time at which it wakes change its memory.
        self.absorb(cx.watermark() as u64);
        if dice.u8(..) < program.timer {
            cx.wake_at(if dice.u8(..) < 20 {
                i64::MAX
            } else {
                cx.watermark().max(0) + dice.i64(-5..60)
            });
        }
        if self.splurges(&mut dice, program.mark) {
            if dice.bool() { cx.end_round() } else { cx.end_channel(1) }
        }
        self.may_fail(&mut dice)?;
        let multiplies = self.splurges(&mut dice, program.multiply / 4);
        let copies = if multiplies { dice.usize(..12) } else { 0 };
        self.plan(&mut dice, copies, program.die);
        self.resume(cx)
    }
}

impl Filter for Node {
    type Item = Packet;
    type Out = Packet;

    fn item(&mut self, mut packet: Packet, cx: &mut Context<Self>) -> Outcome {
        if self.sift(&mut packet) {
            cx.pass(packet);
        }
        if self.program.sifts {
            return Ok(Step::Next);
        }
        let dice = self.absorb(0);
        self.act(dice, cx)
    }

    fn batch(&mut self, run: Run<Packet>) {
        if self.program.sifts {
            run.retain(|packet| self.sift(packet));
        }
    }

    fn mark(&mut self, mark: Mark, cx: &mut Context<Self>) -> Outcome {
        let mut dice = self.absorb(dynpipe::key(&mark));
        if dice.u8(..) < 10 {
            cx.withhold_mark();
        }
        if mark == Mark::End {
            cx.emit(self.program.packet(self.memory));
        }
        self.act(dice, cx)
    }

    fn resume(&mut self, cx: &mut Context<Self>) -> Outcome {
        let step = cx.pass_from(&mut self.backlog.0);
        Ok(if step == Step::More { step } else { self.backlog.1 })
    }

    fn keys(packet: &Packet) -> impl IntoIterator<Item = u64> {
        packet.keys.into_iter().flatten().map(u64::from)
    }
}

/// The generator, and how many filters it has spawned.
pub(crate) struct Mother(Node, u32);

impl Mother {
    fn act(&mut self, value: u64, cx: &mut Spawner<Node>) -> Outcome {
        let (program, mut dice) = (self.0.program, self.0.absorb(value));
        while self.1 < program.most_filters && dice.u8(..) < program.spawn / 2 {
            self.1 += 1;
            let keys = [dice.u8(..program.keys), dice.u8(..program.keys)].map(u64::from);
            let time = if dice.u8(..) < program.timer { dice.i64(0..300) } else { i64::MAX };
            cx.spawn_with_timer(Node::new(program, dice.u64(..)), keys, time);
        }
        if dice.u8(..) < program.mark {
            cx.send_watermark(dice.i64(0..300));
        }
        self.0.may_fail(&mut dice)?;
        let copies = if dice.u8(..) < program.multiply { dice.usize(..6) } else { 1 };
        self.0.plan(&mut dice, copies, program.generator_dies);
        self.resume(cx)
    }
}

impl Generator for Mother {
    type Filter = Node;

    fn item(&mut self, packet: Packet, cx: &mut Spawner<Node>) -> Outcome {
        self.act(packet.value, cx)
    }

    fn mark(&mut self, mark: Mark, cx: &mut Spawner<Node>) -> Outcome {
        self.act(dynpipe::key(&mark), cx)
    }

    fn resume(&mut self, cx: &mut Spawner<Node>) -> Outcome {
        let step = cx.emit_from(&mut self.0.backlog.0);
        Ok(if step == Step::More { step } else { self.0.backlog.1 })
    }

    fn forward(packet: Packet) -> Result<Packet, Fault> {
        Ok(packet)
    }
}

impl Persist for Mother {
    fn save(&self, out: &mut Vec<u8>) -> Result<(), Fault> {
        encode(&(self.0.memory, self.1), out)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), Fault> {
        decode(saved).map(|state| (self.0.memory, self.1) = state)
    }

    fn save_filter(node: &Node, out: &mut Vec<u8>) -> Result<(), Fault> {
        encode(&(node.memory, node.savings), out)
    }

    fn restore_filter(&self, saved: &[u8]) -> Result<Node, Fault> {
        decode(saved).map(|(memory, savings)| Node { savings, ..Node::new(self.0.program, memory) })
    }
}
