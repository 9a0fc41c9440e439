from stegotools.kernels.bit_layouts cimport Pick, Span

cdef class Language:
    cdef const float[:, :, ::1] costs
    cdef const unsigned char[::1] classes
    cdef const float[::1] endings
    cdef const unsigned short[::1] scripts
    cdef const float[::1] letter_costs

    cdef Span trace(
        self, unsigned char* data, Py_ssize_t n, int encoding, Pick* pick, Py_ssize_t period,
        bint anchored, float* gains,
    ) noexcept
