// Steps on the spectrum of each channel. They work in float32.

#pragma once

#include <vector>

#include "voxaug/kernels/fourier.h"
#include "voxaug/plan/plan.h"

namespace voxaug::detail {

/// exp(-2 pi i k / length) for each k, on `device`.
const Complex<>* roots_of_unity(int length, Device device, Queue& queue);

/// Multiplies the frequencies along one spatial axis by `gains`, which are in NumPy's order, and
/// keeps the real part. Adds `addend`, if given.
void filter_frequencies(Plan& plan, int axis, const std::vector<double>& gains, Queue& queue,
                        Plan* addend = nullptr);

/// Keeps the frequencies within `radius` of the middle of the shifted spectrum, and the real part.
void keep_low_frequencies(Plan& plan, double radius, Queue& queue);

/// For each channel, the mean logarithm of its spectrum's magnitudes. Needs two or three axes.
std::vector<Term> mean_log_magnitudes(Plan& plan, Queue& queue);

}  // namespace voxaug::detail
