//! Scores records of text and numbers with the pipeline of docs/c.md, which takes a soil and a height.
//!
//!     rustc --edition 2024 score_in_rust.rs $(pkg-config --libs-only-L --libs-only-l modelkeep_c) -o score
//!     ./score fruit.safetensors

use std::ffi::{CStr, CString, c_char, c_void};
use std::process::ExitCode;
use std::ptr::{null, null_mut};
use std::slice;

// The parts of modelkeep/c.h that this program uses. bindgen can write all of them.
const F64: i32 = 1;
const TEXT: i32 = 6;

#[repr(C)]
struct Text {
    data: *const u8,
    size: usize,
}

#[repr(C)]
struct Report {
    error: *const c_char,
    row: usize,
    warning_count: usize,
    warnings: *const *const c_char,
}

#[repr(C)]
struct Array {
    data: *const c_void,
    count: usize,
    shape: *const usize,
    rank: usize,
    dtype: i32,
}

#[repr(C)]
struct Description {
    kind: *const c_char,
    method_count: usize,
    methods: *const *const c_char,
    input_count: usize,
    input_names: *const Text,
    input_types: *const i32,
    classes: *const Array,
}

#[repr(C)]
struct Column {
    name: Text,
    dtype: i32,
    values: *const c_void,
    missing: *const u8,
}

#[rustfmt::skip]
unsafe extern "C" {
    fn modelkeep_load(path: *const c_char, options: *const c_void, model: &mut *mut c_void,
                      report: &mut *mut Report) -> i32;
    fn modelkeep_describe(model: *const c_void, about: &mut *const Description, report: &mut *mut Report) -> i32;
    fn modelkeep_run_table(model: *const c_void, method: *const c_char, columns: *const Column,
                           column_count: usize, rows: usize, options: *const c_void, answer: &mut *mut Array,
                           report: &mut *mut Report) -> i32;
    fn modelkeep_model_free(model: *mut c_void);
    fn modelkeep_array_free(array: *mut Array);
    fn modelkeep_report_free(report: *mut Report);
}

fn text(value: &str) -> Text {
    Text { data: value.as_ptr(), size: value.len() }
}

/// Makes one call of the C API, prints its warnings and returns its error.
fn call(function: impl FnOnce(&mut *mut Report) -> i32) -> Result<(), String> {
    let mut report = null_mut();
    let code = function(&mut report);
    // SAFETY: the call has set `report` to null or to a report of ours, which has an error if it failed.
    unsafe {
        let Some(said) = report.as_ref() else { return Ok(()) };
        for i in 0..said.warning_count {
            eprintln!("warning: {}", CStr::from_ptr(*said.warnings.add(i)).to_string_lossy());
        }
        let result =
            if code == 0 { Ok(()) } else { Err(CStr::from_ptr(said.error).to_string_lossy().into()) };
        modelkeep_report_free(report);
        result
    }
}

struct Model(*mut c_void);

// SAFETY: a model never changes, and belongs to no thread.
unsafe impl Send for Model {}
unsafe impl Sync for Model {}

impl Drop for Model {
    fn drop(&mut self) {
        unsafe { modelkeep_model_free(self.0) }
    }
}

impl Model {
    fn load(path: &str) -> Result<Model, String> {
        let path = CString::new(path).map_err(|error| error.to_string())?;
        let mut model = null_mut();
        call(|report| unsafe { modelkeep_load(path.as_ptr(), null(), &mut model, report) })?;
        Ok(Model(model))
    }

    fn classes(&self) -> Result<Vec<String>, String> {
        let mut about = null();
        call(|report| unsafe { modelkeep_describe(self.0, &mut about, report) })?;
        // SAFETY: the description lasts as long as the model, and the dtype says what the array holds.
        unsafe {
            let classes = (*about).classes.as_ref().filter(|classes| classes.dtype == TEXT);
            let classes = classes.ok_or("expected a classifier whose labels are text")?;
            let labels = slice::from_raw_parts(classes.data.cast::<Text>(), classes.count).iter();
            Ok(labels
                .map(|it| String::from_utf8_lossy(slice::from_raw_parts(it.data, it.size)).into())
                .collect())
        }
    }

    /// The probability of each class for one record.
    fn chances(&self, soil: Option<&str>, height: Option<f64>) -> Result<Vec<f64>, String> {
        let (soils, soil_is_missing) = ([text(soil.unwrap_or(""))], [u8::from(soil.is_none())]);
        let heights = [height.unwrap_or(f64::NAN)];
        let columns = [
            Column {
                name: text("soil"),
                dtype: TEXT,
                values: soils.as_ptr().cast(),
                missing: &soil_is_missing[0],
            },
            Column { name: text("height"), dtype: F64, values: heights.as_ptr().cast(), missing: null() },
        ];
        let mut answer = null_mut();
        // SAFETY: each column has one row and outlives the call, and this pipeline's probabilities are f64.
        unsafe {
            let method = c"predict_proba".as_ptr();
            call(|report| {
                modelkeep_run_table(self.0, method, columns.as_ptr(), 2, 1, null(), &mut answer, report)
            })?;
            let chances = slice::from_raw_parts((*answer).data.cast::<f64>(), (*answer).count).to_vec();
            modelkeep_array_free(answer);
            Ok(chances)
        }
    }
}

fn score() -> Result<(), String> {
    let model = Model::load(&std::env::args().nth(1).ok_or("usage: score MODEL")?)?;
    let classes = model.classes()?;
    // The second record has no height, the third a soil that the model never saw, and the last no soil.
    let trees =
        [(Some("loam"), Some(4.8)), (Some("clay"), None), (Some("peat"), Some(3.0)), (None, Some(2.5))];
    for (soil, height) in trees {
        let chances = model.chances(soil, height)?;
        let cells: Vec<_> =
            classes.iter().zip(chances).map(|(name, chance)| format!("{name} {chance:.12}")).collect();
        println!("{}", cells.join(", "));
    }
    Ok(())
}

fn main() -> ExitCode {
    score().inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
