/// @file
/// Steps that attach boxes and points to an image, and detach them.

#pragma once

#include "voxaug/pipeline/keyed_transform.h"
#include "voxaug/sample/attachment.h"

namespace voxaug {

/// The base of AttachBoxes and AttachPoints. After it, every step that moves the image under
/// `image_key` also moves the arrays under `keys`, without having to list them. Integer coordinates
/// become float32.
class Attach : public KeyedTransform {
 public:
  std::vector<std::string> inputs() const override { return keys_and({attachment_.image_key}); }
  std::vector<std::string> row_keys() const override {
    return keys_and({attachment_.label_keys.begin(), attachment_.label_keys.end()});
  }
  /// Detaches the arrays again.
  void undo(Sample& sample, Undoing& undoing) const override;

 protected:
  template <class Options>
  Attach(std::string_view name, const Options& options, Attachment::Kind kind)
      : KeyedTransform(name, options),
        attachment_{.kind = kind,
                    .image_key = options.image_key,
                    .label_keys = options.label_keys.values()} {
    require_argument(is_dictionary_form(), "needs at least one key");
    require_argument(!KeyedTransform::records_on(options.image_key), "keys holds the image_key '",
                     options.image_key, "'");
  }

 private:
  void apply(Sample& sample, Run& run) const override;

  Attachment attachment_;
};

class AttachBoxes final : public Attach {
 public:
  static constexpr std::string_view kName = "AttachBoxes";
  static constexpr Schema kSchema{
      .summary = "Make `Boxes` of arrays, so that every later step moves them with their image.",
      .arguments = R"(
        keys: (N, 4) or (N, 6) corners in the order of the axes. Voxel i covers [i, i + 1).
        image_key (key): the image to attach them to.
        label_keys (key): what else has a row for each, such as classes. A batch does not stack it.
        ellipsoid: whether a box stands for the ellipsoid in it, and so stays tight when rotated.)",
      .traits = Schema::kInvertible | Schema::kDictionaryOnly,
      .example = R"({"keys": "box", "image_key": "image"})"};

  struct Options {
    Keys keys;
    std::string image_key = "image";
    Keys label_keys;
    bool ellipsoid = false;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, image_key, label_keys, ellipsoid, allow_missing_keys)
  };

  explicit AttachBoxes(const Options& options)
      : Attach(kName, options,
               options.ellipsoid ? Attachment::Kind::kEllipsoids : Attachment::Kind::kBoxes) {}
};

class AttachPoints final : public Attach {
 public:
  static constexpr std::string_view kName = "AttachPoints";
  static constexpr Schema kSchema{
      .summary = "Make `Points` of arrays, so that every later step moves them with their image.",
      .arguments = R"(
        keys: (..., N, 2) or (..., N, 3) positions in voxels. Voxel i is centred on i.)",
      .shares = {AttachBoxes::kSchema.arguments},
      .traits = Schema::kInvertible | Schema::kDictionaryOnly,
      .example = R"({"keys": "point", "image_key": "image"})"};

  struct Options {
    Keys keys;
    std::string image_key = "image";
    Keys label_keys;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, image_key, label_keys, allow_missing_keys)
  };

  explicit AttachPoints(const Options& options)
      : Attach(kName, options, Attachment::Kind::kPoints) {}
};

class DetachCoordinates final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "DetachCoordinates";
  static constexpr Schema kSchema{
      .summary = "Make plain arrays of `Boxes` and `Points`, which then stay where they are.",
      .traits = Schema::kInvertible | Schema::kDictionaryOnly,
      .example = R"({"keys": "box"})"};

  struct Options {
    Keys keys;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, allow_missing_keys)
  };

  explicit DetachCoordinates(const Options& options) : KeyedTransform(kName, options) {}

  std::vector<std::string> row_keys() const override { return keys(); }
  /// Throws unless the arrays have been attached again, since otherwise no inverse would move them.
  void undo(Sample& sample, Undoing& undoing) const override;

 private:
  void apply(Sample& sample, Run& run) const override;
};

}  // namespace voxaug
