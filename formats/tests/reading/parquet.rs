//! Parquet gives the graph that the same table gives as CSV.

use std::sync::Arc;

use bytes::Bytes;
use dynpipe_formats::ErrorKind::{Corrupt, Mismatch, Unsupported};
use dynpipe_formats::{Input, Options, Update, UpdateReader};
use fastrand::Rng;
use parquet::basic::{Compression, Encoding};
use parquet::data_type::{ByteArray, ByteArrayType, DataType, FloatType, Int64Type};
use parquet::file::metadata::{ParquetMetaDataReader, ParquetMetaDataWriter};
use parquet::file::properties::{WriterProperties, WriterVersion};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;

use crate::graph::read_all;
use crate::support::{Outcome, columns, conditions, gzip, read, read_with};

const SCHEMA: &str =
    "message m { optional binary source (UTF8); optional int64 target; optional float score; }";

type Row = (Option<String>, Option<i64>, Option<f32>);

fn rows(count: usize, random: &mut Rng) -> Vec<Row> {
    let has_nulls = random.u8(..3) == 0;
    // Pages without integers among their names, or without negative ones, are read a column at a time.
    let (first_prefix, least) = (random.usize(..4), random.choice([-9, 0, 0]).unwrap());
    let row = |_| {
        let [a, b, c] = [(); 3].map(|()| !has_nulls || random.u8(..9) > 0);
        let prefix = ["", "", "-", "user ", "a name of more than thirty-two bytes "]
            [random.usize(first_prefix..5)];
        let source = format!("{prefix}{}", random.u8(1..40));
        let target = random.i64(least..40) << [0, 40, 57][random.usize(..3)];
        (a.then_some(source), b.then_some(target), c.then_some(f32::from(random.u8(..=10)) / 10.0))
    };
    (0..count).map(row).collect()
}

fn csv(rows: &[Row]) -> String {
    fn cell(value: &Option<impl ToString>) -> String {
        value.as_ref().map(ToString::to_string).unwrap_or_default()
    }
    let lines = rows.iter().map(|(a, b, c)| format!("{},{},{}\n", cell(a), cell(b), cell(c)));
    "source,target,score\n".to_owned() + &lines.collect::<String>()
}

fn write_column<T: DataType>(
    group: &mut SerializedRowGroupWriter<'_, Vec<u8>>,
    cells: impl Iterator<Item = Option<T::T>> + Clone,
) {
    let levels: Vec<_> = cells.clone().map(|cell| i16::from(cell.is_some())).collect();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<T>().write_batch(&Vec::from_iter(cells.flatten()), Some(&levels), None).unwrap();
    column.close().unwrap();
}

/// A file with a random codec, version and encoding, and random sizes of pages and row groups.
fn parquet(rows: &[Row], random: &mut Rng) -> Vec<u8> {
    use Compression::{BROTLI, GZIP, LZ4_RAW, SNAPPY, UNCOMPRESSED, ZSTD};
    let [brotli, gzip, zstd] =
        [BROTLI(Default::default()), GZIP(Default::default()), ZSTD(Default::default())];
    let text_encodings =
        [Encoding::PLAIN, Encoding::DELTA_BYTE_ARRAY, Encoding::DELTA_LENGTH_BYTE_ARRAY];
    let properties = WriterProperties::builder()
        .set_compression(
            random.choice([UNCOMPRESSED, SNAPPY, LZ4_RAW, brotli, gzip, zstd]).unwrap(),
        )
        .set_writer_version(
            random.choice([WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0]).unwrap(),
        )
        .set_column_encoding("source".into(), random.choice(text_encodings).unwrap())
        .set_dictionary_enabled(random.u8(..4) > 0)
        .set_dictionary_page_size_limit(random.usize(1..4000))
        .set_data_page_size_limit(random.usize(1..1000))
        .set_write_batch_size(random.usize(1..50));
    write(rows, properties.build(), random.usize(20..400))
}

fn write(rows: &[Row], properties: WriterProperties, group_rows: usize) -> Vec<u8> {
    let schema = Arc::new(parse_message_type(SCHEMA).unwrap());
    let mut file = SerializedFileWriter::new(Vec::new(), schema, properties.into()).unwrap();
    for rows in rows.chunks(group_rows) {
        let mut group = file.next_row_group().unwrap();
        write_column::<ByteArrayType>(
            &mut group,
            rows.iter().map(|row| row.0.as_deref().map(ByteArray::from)),
        );
        write_column::<Int64Type>(&mut group, rows.iter().map(|row| row.1));
        write_column::<FloatType>(&mut group, rows.iter().map(|row| row.2));
        group.close().unwrap();
    }
    file.into_inner().unwrap()
}

#[test]
fn any_file_gives_the_graph_of_its_table_as_csv() {
    let mut random = Rng::with_seed(1);
    for _ in 0..200 {
        let rows = rows(random.usize(..500), &mut random);
        let options =
            [Options::default(), conditions(&["score>=0.7"]), columns("1+3", "2+3").header(true)];
        let options = random.choice(options).unwrap().bipartite(random.bool()).exact_names(true);
        let options = if random.bool() { options.null("") } else { options.skip_bad_lines(true) };
        let [ours, expected] = [parquet(&rows, &mut random), csv(&rows).into()].map(|bytes| {
            let graph = read_with("g", bytes, &options).unwrap();
            (graph.edges, graph.vertices, graph.report.edges_read)
        });
        assert_eq!(ours, expected);
    }
}

#[test]
fn a_null_end_is_missing() {
    let rows = [(Some("al".into()), Some(1), None), (None, Some(2), None)];
    let file = parquet(&rows, &mut Rng::with_seed(2));
    read("g", &file).is("al~1, 2~2");
    read_with("g", &file, &columns("source", "4")).fails(Mismatch, None, "no column 4");
}

#[test]
fn a_dictionary_offset_of_zero_is_none() {
    let rows = [(Some("al".into()), Some(1), None), (Some("bo".into()), Some(2), None)];
    for has_dictionary in [false, true] {
        let properties = WriterProperties::builder().set_dictionary_enabled(has_dictionary);
        let mut file = write(&rows, properties.build(), 2);
        let footer = ParquetMetaDataReader::new().parse_and_finish(&Bytes::from(file.clone()));
        let mut footer = footer.unwrap().into_builder();
        let mut groups = footer.take_row_groups();
        for column in groups[0].columns_mut() {
            let start = column.byte_range().0 as i64;
            let changed = column.clone().into_builder().set_dictionary_page_offset(Some(0));
            *column = changed.set_data_page_offset(start).build().unwrap();
        }
        // Only the last footer counts.
        let footer = footer.set_row_groups(groups).build();
        ParquetMetaDataWriter::new(&mut file, &footer).finish().unwrap();
        read("g", &file).is("al~1, bo~2");
    }
}

#[test]
fn a_list_in_place_of_the_length_of_a_bloom_filter_is_passed_over() {
    let rows = [(Some("al".into()), Some(1), None), (Some("bo".into()), Some(2), None)];
    let mut file = write(&rows, WriterProperties::default(), 2);
    let footer = ParquetMetaDataReader::new().parse_and_finish(&Bytes::from(file.clone()));
    let mut footer = footer.unwrap().into_builder();
    let mut groups = footer.take_row_groups();
    for column in groups[0].columns_mut() {
        *column =
            column.clone().into_builder().set_bloom_filter_length(Some(i32::MAX)).build().unwrap();
    }
    ParquetMetaDataWriter::new(&mut file, &footer.set_row_groups(groups).build()).finish().unwrap();
    let lengths = Vec::from_iter(memchr::memmem::find_iter(&file, b"\xfe\xff\xff\xff\x0f"));
    assert_eq!(lengths.len(), 3);
    for at in lengths {
        // As Dremio writes it: a list of structs, here of one that has an integer.
        file[at - 1] = file[at - 1] & 0xf0 | 9;
        file[at..at + 5].copy_from_slice(b"\x1c\x15\x80\x01\x00");
    }
    read("g", &file).is("al~1, bo~2");
}

#[test]
fn updates_share_the_text_of_a_dictionary_entry() {
    let name = "x".repeat(10_000);
    let rows = Vec::from_iter((0..100).map(|at| (Some(name.clone()), Some(at), None)));
    let file = write(&rows, WriterProperties::default(), rows.len());
    let reader = UpdateReader::new(Input::bytes("g", &file), &Options::default()).unwrap();
    let updates = Vec::from_iter(reader.flat_map(Result::unwrap));
    let texts = Vec::from_iter(updates.iter().map(|update| match update {
        Update::Insert(source, _) => source.as_bytes(),
        other => panic!("{other:?}"),
    }));
    assert_eq!((texts.len(), texts[0]), (100, name.as_bytes()));
    assert!(texts.iter().all(|&text| std::ptr::eq(text, texts[0])));
}

#[test]
fn a_pipe_or_an_archive_is_refused() {
    let file = parquet(&[(Some("al".into()), Some(1), None)], &mut Rng::with_seed(3));
    let piped = read_all([Input::reader("-", &file[..])], &Options::default());
    piped.fails(Unsupported, None, "name the file itself");
    read("g.parquet.gz", gzip(&file)).fails(Unsupported, None, "name the file itself");
}

#[test]
fn a_damaged_file_never_panics_and_a_cut_one_is_refused() {
    let (mut random, mut refused) = (Rng::with_seed(4), 0);
    let options = conditions(&["score>=0.5"]).null("");
    for _ in 0..40 {
        let file = parquet(&rows(60, &mut random), &mut random);
        read("g", &file[..random.usize(5..file.len())]).fails(Corrupt, None, "truncated");
        for _ in 0..40 {
            let mut damaged = file.clone();
            damaged[random.usize(..file.len())] = random.u8(..);
            refused += usize::from(read_all([Input::bytes("g", &damaged)], &options).is_err());
        }
    }
    assert!(refused > 200, "{refused}");
}

#[test]
fn bytes_that_are_not_said_to_be_text_stay_different_vertices() {
    let ends: [[&[u8]; 4]; 2] = [
        [b"\n AB", b"\n\n\n\n", b"\xab", b" cd"],
        [b"\nAB ", b"\0\0\0\0\0\0\0\x2a", b"ab", b"cd "],
    ];
    let schema = parse_message_type("message m { optional binary from; optional binary to; }");
    let mut file =
        SerializedFileWriter::new(Vec::new(), schema.unwrap().into(), Arc::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    for column in ends {
        write_column::<ByteArrayType>(&mut group, column.into_iter().map(|it| Some(it.into())));
    }
    group.close().unwrap();
    let edges = "0x0a204142~0x0a414220, 0x0a0a0a0a~000000000000002a, 0xab~ab, 0x206364~0x636420";
    read("g", file.into_inner().unwrap()).is(edges);
}
