//! Tables in and out through the Arrow PyCapsule interface, without a copy.

use std::ffi::CStr;

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

const STREAM: &CStr = c"arrow_array_stream";

pub(crate) fn import(table: &Bound<'_, PyAny>) -> PyResult<(SchemaRef, Vec<RecordBatch>)> {
    let failed =
        |error: ArrowError| PyTypeError::new_err(format!("the table cannot be read: {error}"));
    let capsule = table.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
    let stream = capsule.pointer_checked(Some(STREAM))?.cast().as_ptr();
    // SAFETY: a capsule of this name holds an `ArrowArrayStream`. The call moves it out and leaves a
    // released one behind, as the interface asks.
    let reader = unsafe { RecordBatchStreamReader::from_raw(stream) }.map_err(failed)?;
    Ok((reader.schema(), reader.collect::<Result<_, _>>().map_err(failed)?))
}

/// A table for `pyarrow.table` to take.
#[pyclass(frozen)]
pub(crate) struct ArrowRows(pub RecordBatch);

#[pymethods]
impl ArrowRows {
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        // The interface lets a producer ignore the request.
        let _ = requested_schema;
        let batches = RecordBatchIterator::new([Ok(self.0.clone())], self.0.schema());
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(batches)), STREAM)
    }
}
