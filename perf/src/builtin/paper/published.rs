//! The figures that the papers give, all from other hardware.

use crate::measure::report::{ReportTable, row};

pub(super) fn tables() -> [ReportTable; 3] {
    let title = "Components as published by Royo-Sales et al., on other hardware (a 6-core i7)";
    let mut components =
        ReportTable::new("published", title, "graph,haskell_pipeline_s,data_graph_s");
    row!(components, "email-Enron", 4.68, 6.46);
    row!(components, "ca-AstroPh", 4.98, 6.95);
    row!(components, "web-Google", 386.0, 106.0);

    let title =
        "Bitriangles as published by Royo-Sales and Pasarella, on other hardware (6 to 8 cores)";
    let mut bitriangles = ReportTable::new("published-bitriangles", title, "graph,mean_query_s");
    row!(bitriangles, "moreno_crime", "about 0.7");
    row!(bitriangles, "wang-amazon", "up to 10");
    row!(bitriangles, "opsahl-ucforum", "5.6 to 138");

    let title = "Streams as published by Benedí et al., on other hardware (one core, F = 10)";
    let columns = "stream,vertices,operations,filter_kruskal_min,dp_kruskal_min";
    let mut streams = ReportTable::new("published-streams", title, columns);
    row!(streams, "as-caida", 31_379, 119_468, 90, 79);
    row!(streams, "movielens10m", 49_847, 384_585, 99, 80);
    row!(streams, "simplewiki", 100_312, 889_016, 1028, 689);
    [components, bitriangles, streams]
}
