/// @file
/// The cases of a folder in the layout of the Medical Decathlon or of nnU-Net.

#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "voxaug/sample/sample.h"

namespace voxaug {

/// The files of one case of a dataset.
struct DatasetCase {
  /// The name of the case, such as "spleen_2".
  std::string name;
  std::vector<std::filesystem::path> channels;
  std::optional<std::filesystem::path> label;
  /// The other keys of its entry in dataset.json.
  Value::Dict others;

  /// Returns a sample with the key "image" (a path, or a path for each channel), and "label" if the
  /// case has one.
  Sample sample() const;
};

/// The cases that dataset.json lists under `section`, in its order. Without that list, the training
/// cases are those of imagesTr and labelsTr, by name, and any other section is empty. No image is
/// opened. Warnings go to the warning handler.
std::vector<DatasetCase> list_dataset(const std::filesystem::path& folder,
                                      const std::string& section = "training");

namespace detail {

/// Text handling that the Python binding replaces, since the C++ versions know only ASCII letters
/// and UTF-8.
struct TextRules {
  /// Normalises a file name by removing the differences that Windows and macOS ignore: letter case,
  /// and how accents are composed.
  std::function<std::string(const std::string&)> fold;
  std::function<Value(const std::filesystem::path&)> read_json;
};

struct Dataset {
  /// All of dataset.json. Null without one.
  Value description;
  std::vector<DatasetCase> cases;
  std::vector<std::string> warnings;
};

Dataset read_dataset(const std::filesystem::path& folder, const std::string& section,
                     const TextRules& rules);

}  // namespace detail
}  // namespace voxaug
