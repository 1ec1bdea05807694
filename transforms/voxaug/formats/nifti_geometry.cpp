#include "voxaug/formats/nifti_geometry.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "voxaug/core/error.h"

namespace voxaug::detail {
namespace {

constexpr std::array kSformRows{"srow_x", "srow_y", "srow_z"};
constexpr std::array kQuaternionParts{"quatern_b", "quatern_c", "quatern_d"};
constexpr std::array kQformOffsets{"qoffset_x", "qoffset_y", "qoffset_z"};

constexpr int kScannerCode = 1;
constexpr int kLastFormCode = 5;

/// The real part first. As wide as nibabel's, so that the affine rounds to the same doubles.
using Quaternion = std::array<long double, 4>;

int spatial_rank(const NiftiHeader& header) {
  return std::min(static_cast<int>(header.get("dim", 0)), 3);
}

Affine sform_of(const NiftiHeader& header) {
  Affine affine;
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 4; ++column) {
      affine(row, column) = header.get(kSformRows[row], column);
    }
  }
  return affine;
}

/// The square of the quaternion's real part, which the file leaves out. It is zero if rounding of
/// the other parts can explain it, and negative if they are no rotation.
long double squared_real_part(const NiftiHeader& header) {
  const double epsilon = header.version() == NiftiHeader::Version::kOne
                             ? std::numeric_limits<float>::epsilon()
                             : std::numeric_limits<double>::epsilon();
  long double stored = 0;
  for (const char* name : kQuaternionParts) {
    const long double part = header.get(name);
    stored += part * part;
  }
  return std::abs(1 - stored) < 3 * epsilon ? 0 : 1 - stored;
}

Affine qform_of(const NiftiHeader& header) {
  const long double a = std::sqrt(std::max(squared_real_part(header), 0.0L));
  const long double b = header.get("quatern_b");
  const long double c = header.get("quatern_c");
  const long double d = header.get("quatern_d");
  const long double scale = 2 / ((a * a) + (b * b) + (c * c) + (d * d));
  const auto twice = [scale](long double p, long double q) { return p * (q * scale); };
  const std::array<std::array<long double, 3>, 3> rotation{{
      {1 - (twice(c, c) + twice(d, d)), twice(b, c) - twice(a, d), twice(b, d) + twice(a, c)},
      {twice(b, c) + twice(a, d), 1 - (twice(b, b) + twice(d, d)), twice(c, d) - twice(a, b)},
      {twice(b, d) - twice(a, c), twice(c, d) + twice(a, b), 1 - (twice(b, b) + twice(c, c))},
  }};
  const std::array steps{header.get("pixdim", 1), header.get("pixdim", 2),
                         header.get("pixdim", 3) * header.get("pixdim", 0)};
  Affine affine;
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column) {
      affine(row, column) = static_cast<double>(rotation[row][column] * steps[column]);
    }
    affine(row, 3) = header.get(kQformOffsets[row]);
  }
  return affine;
}

Affine centred_las(const NiftiHeader& header) {
  Affine affine;
  affine(0, 0) = -1;
  for (int axis = 0; axis < spatial_rank(header); ++axis) {
    affine(axis, axis) *= header.get("pixdim", axis + 1);
    affine(axis, 3) = -(header.get("dim", axis + 1) - 1) / 2 * affine(axis, axis);
  }
  return affine;
}

Affine analyze_affine(const NiftiHeader& header, const NiftiHeader::Analyze& analyze,
                      std::vector<std::string>& warnings) {
  if (analyze.orientation != 0 && analyze.orientation != '0') {
    warnings.push_back(
        concat("its Analyze orientation ", analyze.orientation,
               " is ignored, as by SPM and nibabel, and the axes are taken for LAS"));
  }
  Affine centred = centred_las(header);
  Affine affine = centred;
  for (int axis = 0; axis < 3; ++axis) {
    const auto origin = static_cast<double>(analyze.origin[axis]);
    const double length = header.get("dim", axis + 1);
    // Programs other than SPM keep text there.
    if (origin <= -length || origin >= 2 * length) return centred;
    affine(axis, 3) = (1 - origin) * affine(axis, axis);
  }
  return analyze.origin == decltype(analyze.origin){} ? centred : affine;
}

bool forms_agree(const Affine& sform, const Affine& qform, int rank) {
  // Near a half turn, three floats fix a rotation only to about 0.0012 radians.
  constexpr double kRadians = 2e-3;
  constexpr double kMillimetres = 1e-2;
  const auto columns_agree = [&](int column, double tolerance) {
    return std::hypot(sform(0, column) - qform(0, column), sform(1, column) - qform(1, column),
                      sform(2, column) - qform(2, column)) <= tolerance;
  };
  for (int axis = 0; axis < rank; ++axis) {
    if (!columns_agree(axis, kRadians * sform.spacing(axis))) return false;
  }
  return columns_agree(3, kMillimetres);
}

double determinant(const Affine& m) {
  return (m(0, 0) * ((m(1, 1) * m(2, 2)) - (m(1, 2) * m(2, 1)))) -
         (m(0, 1) * ((m(1, 0) * m(2, 2)) - (m(1, 2) * m(2, 0)))) +
         (m(0, 2) * ((m(1, 0) * m(2, 1)) - (m(1, 1) * m(2, 0))));
}

/// The three axes, scaled to length one.
Affine directions_of(const Affine& affine) {
  Affine directions;
  for (int column = 0; column < 3; ++column) {
    const double spacing = affine.spacing(column);
    for (int row = 0; row < 3; ++row) directions(row, column) = affine(row, column) / spacing;
  }
  return directions;
}

/// Scanners give their directions to about six decimals.
bool has_shear(const Affine& directions, double largest_cosine = 1e-5) {
  for (int axis = 0; axis < 3; ++axis) {
    const int next = (axis + 1) % 3;
    double cosine = 0;
    for (int row = 0; row < 3; ++row) cosine += directions(row, axis) * directions(row, next);
    if (std::abs(cosine) > largest_cosine) return true;
  }
  return false;
}

/// The unit quaternion of a rotation, with a real part that is not negative.
Quaternion quaternion_of(const Affine& r) {
  // Row k is the quaternion times four times its k-th part. The largest has lost fewest digits.
  const std::array<Quaternion, 4> multiples{{
      {1 + r(0, 0) + r(1, 1) + r(2, 2), r(2, 1) - r(1, 2), r(0, 2) - r(2, 0), r(1, 0) - r(0, 1)},
      {r(2, 1) - r(1, 2), 1 + r(0, 0) - r(1, 1) - r(2, 2), r(0, 1) + r(1, 0), r(0, 2) + r(2, 0)},
      {r(0, 2) - r(2, 0), r(0, 1) + r(1, 0), 1 - r(0, 0) + r(1, 1) - r(2, 2), r(1, 2) + r(2, 1)},
      {r(1, 0) - r(0, 1), r(0, 2) + r(2, 0), r(1, 2) + r(2, 1), 1 - r(0, 0) - r(1, 1) + r(2, 2)},
  }};
  const auto length = [](const Quaternion& q) {
    return std::hypot(std::hypot(q[0], q[1]), std::hypot(q[2], q[3]));
  };
  Quaternion quaternion = std::ranges::max(multiples, {}, length);
  const long double divisor = quaternion[0] < 0 ? -length(quaternion) : length(quaternion);
  for (long double& part : quaternion) part /= divisor;
  return quaternion;
}

void check_storable_affine(const Affine& affine) {
  using Limits = std::numeric_limits<float>;
  require(affine.is_finite(), "the affine must be finite, got ", affine);
  require(affine(3, 0) == 0 && affine(3, 1) == 0 && affine(3, 2) == 0 && affine(3, 3) == 1,
          "the last row of the affine must be 0, 0, 0, 1, got ", affine(3, 0), ", ", affine(3, 1),
          ", ", affine(3, 2), ", ", affine(3, 3));
  // An axis of no length makes this NaN, which fails too.
  require(std::abs(determinant(directions_of(affine))) > Limits::epsilon(), "the affine ", affine,
          " is singular");
  for (int axis = 0; axis < 3; ++axis) {
    const double spacing = affine.spacing(axis);
    require(spacing >= Limits::min() && spacing <= Limits::max() &&
                std::abs(affine(axis, 3)) <= Limits::max(),
            "the affine ", affine, " is out of the range of float32");
  }
}

void warn_of_other_spacing(const NiftiHeader& header, const Affine& sform,
                           std::vector<std::string>& warnings) {
  for (int axis = 0; axis < spatial_rank(header); ++axis) {
    const double spacing = header.get("pixdim", axis + 1);
    if (std::abs(spacing - sform.spacing(axis)) <= 2e-3 * spacing) continue;
    warnings.push_back(concat("pixdim[", axis + 1, "] is ", spacing,
                              ", but the sform has the spacing ", sform.spacing(axis),
                              "; the sform is used"));
    return;
  }
}

void warn_of_other_units(const NiftiHeader& header, std::vector<std::string>& warnings) {
  constexpr int kMetres = 1;
  constexpr int kMicrometres = 3;
  const int unit = static_cast<int>(header.get("xyzt_units")) % 8;  // Higher bits are for time.
  if (unit != kMetres && unit != kMicrometres) return;
  warnings.push_back(concat("its lengths are in ", unit == kMetres ? "metres" : "micrometres",
                            ", and are not converted to millimetres"));
}

}  // namespace

void repair_geometry(NiftiHeader& header, std::vector<std::string>& warnings) {
  for (const char* name : {"qform_code", "sform_code"}) {
    const auto code = static_cast<int>(header.get(name));
    if (code >= 0 && code <= kLastFormCode) continue;
    warnings.push_back(concat("the ", name, ' ', code, " is unknown, so that form is ignored"));
    header.set(name, 0);
  }
  if (std::abs(header.get("pixdim", 0)) != 1) header.set("pixdim", 0, 1);
  for (int axis = 1; axis <= 3; ++axis) {
    const double spacing = header.get("pixdim", axis);
    if (spacing > 0 || std::isnan(spacing)) continue;
    const double repaired = spacing == 0 ? 1 : -spacing;
    header.set("pixdim", axis, repaired);
    if (header.get("sform_code") == 0 && axis <= spatial_rank(header)) {
      warnings.push_back(concat("pixdim[", axis, "] is ", spacing, ", and is taken as ", repaired));
    }
  }
}

Affine read_affine(const NiftiHeader& header, std::vector<std::string>& warnings) {
  const bool has_sform = header.get("sform_code") != 0;
  const bool has_qform = header.get("qform_code") != 0;
  Affine affine;
  if (has_sform) {
    affine = sform_of(header);
  } else if (has_qform) {
    if (squared_real_part(header) < 0) fail(ErrorKind::kFile, "the qform is not a rotation");
    affine = qform_of(header);
  } else {
    const auto& analyze = header.analyze();
    affine = analyze ? analyze_affine(header, *analyze, warnings) : centred_las(header);
  }
  if (!affine.is_finite()) fail(ErrorKind::kFile, "the affine ", affine, " is not finite");
  if (has_sform && has_qform && !forms_agree(affine, qform_of(header), spatial_rank(header))) {
    warnings.push_back(concat("the qform ", qform_of(header), " and the sform ", affine,
                              " disagree; the sform is used"));
  } else if (has_sform) {
    warn_of_other_spacing(header, affine, warnings);
  }
  warn_of_other_units(header, warnings);
  return affine;
}

bool is_too_sheared_for_itk(const Affine& affine) {
  return has_shear(directions_of(affine), /*largest_cosine=*/1e-4);
}

void write_affine(NiftiHeader& header, const Affine& affine) {
  check_storable_affine(affine);
  header.set("sform_code", kScannerCode);
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 4; ++column) {
      header.set(kSformRows[row], column, affine(row, column));
    }
  }

  // A quaternion cannot mirror, so pixdim[0] says whether the third axis is reversed.
  Affine rotation = directions_of(affine);
  const double handedness = determinant(rotation) < 0 ? -1 : 1;
  for (int row = 0; row < 3; ++row) rotation(row, 2) *= handedness;
  header.set("pixdim", 0, handedness);
  for (int axis = 0; axis < 3; ++axis) header.set("pixdim", axis + 1, affine.spacing(axis));
  if (has_shear(rotation)) return;

  const Quaternion quaternion = quaternion_of(rotation);
  header.set("qform_code", kScannerCode);
  for (int axis = 0; axis < 3; ++axis) {
    header.set(kQuaternionParts[axis], static_cast<double>(quaternion[axis + 1]));
    header.set(kQformOffsets[axis], affine(axis, 3));
  }
}

}  // namespace voxaug::detail
