"""The C API through ctypes, with the methods of `modelkeep.Model`, so that the same checks serve both."""

import ctypes as c
import weakref

import numpy as np
import pandas as pd

DTYPES = {1: np.float64, 2: np.float32, 3: np.int64, 4: np.uint64, 5: np.bool_}
CODES = {np.dtype(dtype): code for code, dtype in DTYPES.items()}
TEXT = 6


def struct(**members):
    return type("Struct", (c.Structure,), {"_fields_": list(members.items())})


Size, Strings = c.c_size_t, c.POINTER(c.c_char_p)
Text = struct(data=c.POINTER(c.c_char), size=Size)
Report = struct(error=c.c_char_p, row=Size, warning_count=Size, warnings=Strings)
Array = struct(data=c.c_void_p, count=Size, shape=c.POINTER(Size), rank=Size, dtype=c.c_int32)
Column = struct(name=Text, dtype=c.c_int32, values=c.c_void_p, missing=c.c_void_p)
LoadOptions = struct(
    size=Size,
    threads=Size,
    **dict.fromkeys(["format", "version", "type", "architecture", "rounds"], c.c_char_p),
)
Description = struct(
    kind=c.c_char_p,
    method_count=Size,
    methods=Strings,
    input_count=Size,
    input_names=c.POINTER(Text),
    input_types=c.POINTER(c.c_int32),
    classes=c.POINTER(Array),
)

stream_in = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(("PyCapsule_GetPointer", c.pythonapi))


class CError(Exception):
    """Its arguments are the code, the message and the row."""


def text_of(string):
    data = string.encode()
    return Text(c.create_string_buffer(data), len(data))


def strings_of(texts, count):
    return [c.string_at(text.data, text.size).decode() for text in texts[:count]]


def array_of(array):
    if array.dtype == TEXT:
        cells = np.array(strings_of(c.cast(array.data, c.POINTER(Text)), array.count), object)
    else:
        dtype = np.dtype(DTYPES[array.dtype])
        cells = np.frombuffer(c.string_at(array.data, array.count * dtype.itemsize), dtype)
    return cells.reshape(array.shape[: array.rank])


def column_of(name, series):
    missing = series.isna().to_numpy()
    if code := CODES.get(series.dtype):
        values = np.ascontiguousarray(series).ctypes.data_as(c.c_void_p)
    else:
        texts = [Text() if absent else text_of(cell) for cell, absent in zip(series, missing, strict=True)]
        code, values = TEXT, c.cast((Text * len(texts))(*texts), c.c_void_p)
    return Column(text_of(name), code, values, missing.ctypes.data_as(c.c_void_p)), values, missing


class CModel:
    def __init__(self, library, data, **options):
        self.library, self.handle = library, c.c_void_p()
        given = LoadOptions(c.sizeof(LoadOptions), **{name: str(it).encode() for name, it in options.items()})
        self.call("load_bytes", data, Size(len(data)), c.byref(given), c.byref(self.handle))
        weakref.finalize(self, library.modelkeep_model_free, self.handle)
        self.load_warnings = self.warnings
        about = c.POINTER(Description)()
        self.call("describe", self.handle, c.byref(about))
        self.about = about.contents
        self.classes = array_of(self.about.classes.contents) if self.about.classes else None

    def call(self, name, *arguments):
        report = c.POINTER(Report)()
        code = getattr(self.library, f"modelkeep_{name}")(*arguments, c.byref(report))
        said = report.contents if report else Report()
        self.warnings = [warning.decode() for warning in said.warnings[: said.warning_count]]
        error = code and CError(code, said.error.decode(), said.row)
        self.library.modelkeep_report_free(report)
        if error:
            raise error

    def run(self, method, rows):
        """A data frame goes as a table, an array as a matrix, and anything else as an Arrow stream."""
        if isinstance(rows, pd.DataFrame):
            kept = [column_of(name, series) for name, series in rows.items()]
            columns = (Column * len(kept))(*(column for column, *_ in kept))
            way, arguments = "table", [columns, Size(len(kept)), Size(len(rows))]
        elif isinstance(rows, np.ndarray):
            kept = np.ascontiguousarray(rows)
            shape = (Size * rows.ndim)(*rows.shape)
            way, arguments = (
                "matrix",
                [CODES[rows.dtype], c.c_void_p(kept.ctypes.data), shape, Size(rows.ndim)],
            )
        else:
            kept = rows.__arrow_c_stream__()
            way, arguments = "arrow", [c.c_void_p(stream_in(kept, b"arrow_array_stream"))]
        answer = c.POINTER(Array)()
        self.call(f"run_{way}", self.handle, method.encode(), *arguments, None, c.byref(answer))
        found = array_of(answer.contents)
        self.library.modelkeep_array_free(answer)
        return found

    def predict(self, rows):
        return self.run("predict", rows)

    def predict_proba(self, rows):
        return self.run("predict_proba", rows)

    def decision_function(self, rows):
        return self.run("decision_function", rows)
