#include "voxaug/loader/sample_codec.h"

#include <algorithm>

#include "voxaug/loader/store/value_codec.h"
#include "voxaug/sample/attachment.h"

namespace voxaug::detail {
namespace {

/// The placeholder for `data_root` in stored paths. No real path contains a null character.
constexpr std::string_view kRootMark("\0root/", 6);

/// Replaces the prefix `from` by `to` in every string of `value`.
Value rebased(const Value& value, std::string_view from, std::string_view to) {
  if (const auto* text = value.get_if<std::string>(); text != nullptr && text->starts_with(from))
    return concat(to, text->substr(from.size()));
  if (const auto* given = value.get_if<Value::List>()) {
    Value::List list;
    for (const Value& element : *given) list.push_back(rebased(element, from, to));
    return list;
  }
  if (const auto* given = value.get_if<Value::Dict>()) {
    Value::Dict dict;
    for (const auto& [name, element] : *given) dict.emplace_back(name, rebased(element, from, to));
    return dict;
  }
  return value;
}

Value describe_attachment(const Attachment& attachment) {
  const Attachment::Seen seen = attachment.seen.value_or(Attachment::Seen());
  return Value::Dict{{"kind", static_cast<int>(attachment.kind)},
                     {"image_key", attachment.image_key},
                     {"label_keys", encode(attachment.label_keys)},
                     {"shape", attachment.seen ? seen.shape : Value()},
                     {"affine", encode(seen.affine)},
                     {"frames", encode(attachment.frames)}};
}

Attachment restore_attachment(const Value& stored) {
  Attachment attachment{.kind = static_cast<Attachment::Kind>(decoded<int>(stored.at("kind")))};
  decode(stored.at("image_key"), attachment.image_key);
  decode(stored.at("label_keys"), attachment.label_keys);
  decode(stored.at("frames"), attachment.frames);
  if (!stored.at("shape").is_null()) {
    attachment.seen = {decoded<Dims>(stored.at("shape")),
                       decoded<std::optional<Affine>>(stored.at("affine"))};
  }
  return attachment;
}

/// Calls `visit(name, field)` for the fields that `encode` and `decode` know.
template <class Meta, class Visitor>
void visit_plain_fields(Meta& meta, Visitor visit) {
  visit("affine", meta.affine);
  visit("squeezed_axes", meta.squeezed_axes);
  visit("lps", meta.lps);
  visit("channel_dim", meta.channel_dim);
  visit("file_shape", meta.file_shape);
  visit("channels_first_rank", meta.channels_first_rank);
  visit("filename", meta.filename);
  visit("traced", meta.traced);
}

}  // namespace

SampleCodec::SampleCodec(Compose::Steps steps, const std::filesystem::path& data_root)
    : steps_(std::move(steps)), root_(data_root.empty() ? data_root : data_root / "") {}

Cases::Description SampleCodec::describe(const Sample& sample) const {
  Cases::Description description;
  Value::Dict items;
  for (const auto& [key, item] : sample)
    items.emplace_back(key, describe(item, description.indices));
  description.values = root_.empty() ? items : rebased(items, root_, kRootMark);
  return description;
}

Sample SampleCodec::restore(const Cases::Description& description) const {
  const Value items = rebased(description.values, kRootMark, root_);
  Sample sample;
  for (const auto& [key, item] : held<Value::Dict>(items))
    sample.set(key, restore(item, description.indices));
  return sample;
}

Value SampleCodec::describe(const Item& item, std::vector<VoxelIndex>& indices) const {
  if (const auto* value = std::get_if<Value>(&item)) return Value::Dict{{"value", *value}};
  if (const auto* index = std::get_if<VoxelIndex>(&item)) {
    indices.push_back(*index);
    return Value::Dict{{"index", indices.size() - 1}};
  }
  if (const auto* image = std::get_if<Image>(&item)) {
    return Value::Dict{
        {"image", describe(image->meta)},
        {"attachment", image->anchor ? describe_attachment(*image->anchor) : Value()}};
  }
  Value::List list;
  for (const Item& element : std::get<std::vector<Item>>(item))
    list.push_back(describe(element, indices));
  return Value::Dict{{"list", std::move(list)}};
}

Item SampleCodec::restore(const Value& stored, const std::vector<VoxelIndex>& indices) const {
  if (const Value* value = stored.find("value")) return *value;
  if (const Value* index = stored.find("index")) {
    const auto number = static_cast<std::size_t>(held<std::int64_t>(*index));
    require(number < indices.size(), "it lacks the index ", number);
    return indices[number];
  }
  if (const Value* meta = stored.find("image")) {
    Image image;
    image.meta = restore_metadata(*meta);
    if (const Value& attachment = stored.at("attachment"); !attachment.is_null())
      image.anchor = std::make_shared<Attachment>(restore_attachment(attachment));
    return image;
  }
  std::vector<Item> list;
  for (const Value& element : held<Value::List>(stored.at("list")))
    list.push_back(restore(element, indices));
  return list;
}

// A step's id is valid only in this process, so a stored record has the step's index instead.
Value SampleCodec::describe(const Metadata& meta) const {
  Value::List history;
  for (const Record& record : meta.history) {
    const auto step = std::ranges::find(steps_, record.id, &Transform::id);
    history.emplace_back(Value::Dict{{"name", record.name},
                                     {"applied", record.applied},
                                     {"step", step - steps_.begin()},
                                     {"fired", record.fired},
                                     {"original_size", record.original_size},
                                     {"details", record.details}});
  }
  Value::Dict fields{{"history", std::move(history)},
                     {"notes", meta.notes},
                     {"has_geometry", meta.has_geometry()},
                     {"header", meta.header ? *meta.header : Value()},
                     {"described_as", meta.described_as ? describe(*meta.described_as) : Value()}};
  visit_plain_fields(
      meta, [&](const char* name, const auto& field) { fields.emplace_back(name, encode(field)); });
  return fields;
}

Metadata SampleCodec::restore_metadata(const Value& stored) const {
  Metadata meta =
      held<bool>(stored.at("has_geometry")) ? Metadata() : ObjectModel::bare_array({}).meta;
  visit_plain_fields(meta, [&](const char* name, auto& field) { decode(stored.at(name), field); });
  meta.notes = held<Value::Dict>(stored.at("notes"));
  if (const auto* header = stored.at("header").get_if<Value::Dict>())
    meta.header = std::make_shared<Value::Dict>(*header);
  if (const Value& other = stored.at("described_as"); !other.is_null())
    meta.described_as = std::make_shared<Metadata>(restore_metadata(other));
  for (const Value& record : held<Value::List>(stored.at("history"))) {
    const auto step = static_cast<std::size_t>(held<std::int64_t>(record.at("step")));
    meta.history.push_back({.name = held<std::string>(record.at("name")),
                            .applied = held<std::string>(record.at("applied")),
                            .id = step < steps_.size() ? steps_[step]->id() : 0,
                            .fired = held<bool>(record.at("fired")),
                            .original_size = decoded<Dims>(record.at("original_size")),
                            .details = record.at("details")});
  }
  return meta;
}

}  // namespace voxaug::detail
