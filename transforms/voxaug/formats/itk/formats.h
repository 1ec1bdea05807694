#pragma once

/// Lets `voxaug::load`, `voxaug::save` and LoadImage handle DICOM, NRRD and the others that need
/// ITK.
///
/// A program that links the CMake target `voxaug::itk` need not call this: the target tells the
/// linker to keep it, and it runs before `main`. Hence the C name.
extern "C" void voxaug_register_itk_formats();
