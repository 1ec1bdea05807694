// A module of its own, so that ITK's libraries are loaded only when a file needs them.

#include <pybind11/pybind11.h>

#include "voxaug/formats/itk/handlers.h"

PYBIND11_MODULE(_itk_formats, module) {
  static const std::span kFormats = voxaug::detail::itk_io::formats();
  module.attr("formats") = pybind11::capsule(&kFormats);
}
