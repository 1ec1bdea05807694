#include "voxaug/pipeline/record_file.h"

#include <algorithm>

#include "voxaug/core/arguments.h"
#include "voxaug/formats/file.h"
#include "voxaug/pipeline/files/json.h"
#include "voxaug/pipeline/undo.h"

namespace voxaug {
namespace {

using detail::decoded;
using detail::require;

constexpr std::string_view kVersionEntry = "inversion_record";
constexpr int kRecordVersion = 1;
constexpr std::size_t kLargestRecordFile = 1 << 24;

/// Downloads any tensors in a record's details. Statistics stay on the GPU until they are needed.
Value on_host(const Value& details, Context& context) {
  if (const auto* entries = details.get_if<Value::Dict>()) {
    Value::Dict copy = *entries;
    for (auto& [name, value] : copy) value = on_host(value, context);
    return copy;
  }
  const auto* array = details.get_if<Tensor>();
  return array != nullptr ? Value(context.transfer(*array, Device::cpu())) : details;
}

Image image_from(const Value& document) {
  const Value* version = document.find(kVersionEntry);
  require(version != nullptr, "not an inversion record");
  require(decoded<int>(*version) == kRecordVersion, "the record has version ", *version,
          ", and this voxaug reads version ", kRecordVersion);
  const auto shape = decoded<Dims>(document.at("spatial_shape"));
  require(!shape.empty() && shape.size() <= 3, "an image has one to three spatial axes, got ",
          shape);
  Tensor::bytes_for(shape, DType::kUInt8);
  const Tensor zero = Tensor::copy_of<std::uint8_t>(std::array<std::uint8_t, 1>{}, {1});
  Image image(Tensor(zero.data(), zero.dtype(), shape.with(0, 1), Dims::filled(shape.size() + 1, 0),
                     zero.device(), zero.owner()),
              decoded<Affine>(document.at("affine")));
  image.meta.lps = decoded<bool>(document.at("lps"));
  image.meta.filename = decoded<std::string>(document.at("filename"));
  image.meta.traced = true;
  const auto* history = document.at("history").get_if<Value::List>();
  require(history != nullptr, "history must be a list");
  for (const Value& record : *history) {
    image.meta.history.push_back({.name = decoded<std::string>(record.at("step")),
                                  .id = Undoing::kUnknownStep,
                                  .fired = decoded<bool>(record.at("fired")),
                                  .original_size = decoded<Dims>(record.at("original_size")),
                                  .details = record.at("details")});
  }
  return image;
}

}  // namespace

void save_record(const std::filesystem::path& path, const Image& image) {
  detail::within(path.string(), [&] {
    require(image.meta.keeps_history(),
            "the image keeps no history; load it, or set its meta.traced");
    Context context;
    Value::List history;
    for (const Record& record : image.meta.history) {
      history.emplace_back(Value::Dict{{"step", record.name},
                                       {"fired", record.fired},
                                       {"original_size", record.original_size},
                                       {"details", on_host(record.details, context)}});
    }
    const std::string text =
        detail::write_json(Value::Dict{{std::string(kVersionEntry), kRecordVersion},
                                       {"filename", image.meta.filename},
                                       {"spatial_shape", image.spatial_shape()},
                                       {"affine", detail::encode(image.meta.affine)},
                                       {"lps", image.meta.lps},
                                       {"history", std::move(history)}});
    detail::write_file(path, {std::as_bytes(std::span(text))});
  });
}

Image load_record(const std::filesystem::path& path) {
  return detail::within(path.string(), [&] {
    const detail::Bytes file = detail::read_file(path, kLargestRecordFile + 1);
    require(file.view.size() <= kLargestRecordFile, "an inversion record has at most ",
            kLargestRecordFile, " bytes");
    return image_from(detail::parse_json(file.text()));
  });
}

}  // namespace voxaug
