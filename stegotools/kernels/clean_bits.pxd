from stegotools.kernels.bit_layouts cimport Pick, Span

cdef void count_costs(
    int model, unsigned char* bits, unsigned char* beside, Span span, Pick* pick, float* costs
) noexcept
cdef void smooth_costs(
    int model, unsigned char* bits, unsigned char* beside, Span span, Pick* pick, float* costs
) noexcept
