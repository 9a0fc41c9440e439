# What bitstreams, text_model and clean_bits share. triage/payloads/layouts.py describes the fields.

cdef enum:
    HEAD = 96  # Bytes that are weighed.
    UTF8 = 0
    UTF16_LE = 1

ctypedef struct Scan:
    Py_ssize_t origin, step, length, line_step, lines

ctypedef struct Pick:
    Py_ssize_t offsets[8]
    Py_ssize_t count, shift, depth, rising, width, wide

ctypedef struct Span:
    Py_ssize_t start, stop
    float score
