//! Reading a graph on several hosts.
//!
//! Each numbers the names of its own share, and the first merges those numberings. If any share cannot
//! be read on its own, the first host reads the input whole. So a refusal is the same as on one host.

use dynpipe_formats::{Numbering, Renumbering};

use super::text::Text;
use super::{EdgeSink, Graph, Source, VertexNames};
use crate::Error;
use crate::job::Job;

/// What a host has read.
pub(crate) struct Share<S> {
    pub(crate) sink: S,
    /// Those of the whole graph on the first host, and none on the others.
    pub(crate) names: VertexNames,
    /// The bound on the ids that the sink has seen.
    pub(crate) own_id_bound: usize,
    /// On the first host: from the ids of each host to those of the whole graph.
    pub(crate) renumberings: Vec<Renumbering>,
}

impl<'a> Graph<'a> {
    /// Hands a sink this host's share of the edges. `finish` gets it while it has its own ids.
    pub(crate) fn stream_share<'j, S: EdgeSink<Output = ()> + 'j>(
        self,
        job: &mut Job<'_, 'j>,
        new_sink: impl Fn() -> S,
        finish: impl Fn(&mut S, &dyn Fn() -> VertexNames, &mut Job<'_, 'j>) -> Result<(), Error>,
    ) -> Result<Share<S>, Error>
    where
        'a: 'j,
    {
        let hosts = job.hosts();
        if let Some(text) = self.share(job)? {
            let read = match text.stream(job, new_sink(), drop) {
                Ok((mut sink, numbering)) => {
                    finish(&mut sink, &|| VertexNames::so_far(&numbering), job)?;
                    Some((sink, numbering))
                }
                Err(Error::Input(_)) => None,
                Err(error) => return Err(error),
            };
            if let Some(share) = merge(read, job)? {
                return Ok(share);
            }
        }
        let graph = if hosts.is_first() { self } else { Self(Source::Memory(&[], &[])) };
        let (sink, names) = graph.stream(job, new_sink(), drop)?;
        let renumberings = vec![Renumbering::default(); hosts.count()];
        Ok(Share { sink, own_id_bound: names.id_bound(), names, renumberings })
    }

    /// This host's share, if there are several hosts and all see the files.
    fn share(&self, job: &mut Job<'_, '_>) -> Result<Option<Text<'a>>, Error> {
        let hosts = job.hosts();
        if hosts.is_alone() {
            return Ok(None);
        }
        let reader = self.reader().and_then(|reader| reader.share(hosts.index(), hosts.count()));
        let options = reader.as_ref().map(|reader| reader.options());
        let files = reader.as_ref().map_or(&[][..], |reader| reader.files());
        let are_same = hosts.have_same_files(files, &format!("{options:?}"), job)?;
        Ok(reader.filter(|_| are_same).map(|reader| {
            let numbering = Numbering::of_share(reader.options());
            Text { reader, numbering, is_repeatable: false }
        }))
    }
}

/// Nothing on any host, unless all have read their shares and those fit together.
fn merge<S: EdgeSink>(
    read: Option<(S, Numbering)>,
    job: &Job<'_, '_>,
) -> Result<Option<Share<S>>, Error> {
    let (hosts, (mut sink, mut numbering)) = (job.hosts(), read.unzip());
    let own_id_bound = numbering.as_ref().map_or(0, Numbering::id_bound);
    let exported = numbering.take_if(|_| !hosts.is_first()).and_then(|it| it.export().ok());
    let exported = Vec::from_iter(hosts.gather(Vec::from_iter(exported))?.into_iter().flatten());
    let merged = numbering.filter(|_| exported.len() + 1 == hosts.count()).and_then(|mut all| {
        let renumberings = all.merge(&exported).ok()?;
        sink.as_mut()?.note_names(all.bytes());
        Some((VertexNames::of_text(all).ok()?, renumberings))
    });
    let is_merged = hosts.of_first(|| merged.is_some())?;
    let (names, renumberings) =
        merged.unwrap_or_else(|| (VertexNames::of_memory(0, Vec::new(), 0), Vec::new()));
    Ok(sink.filter(|_| is_merged).map(|sink| Share { sink, names, own_id_bound, renumberings }))
}
