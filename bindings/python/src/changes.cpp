#include "changes.h"

#include <algorithm>
#include <limits>

#include "collate.h"
#include "numpy.h"
#include "values.h"

namespace voxaug::python {
namespace {

/// The part of a step's id that is the address of its Python object, which MONAI's records hold.
constexpr std::uint64_t kAddressBits = (std::uint64_t{1} << 48U) - 1;

/// Arrays never count as the same, since they can be changed in place.
bool are_same(const Value& a, const Value& b) {
  const auto same_entries = [](const auto& x, const auto& y) {
    return x.first == y.first && are_same(x.second, y.second);
  };
  const auto is_same_as_b = [&]<class T>(const T& own) {
    const T* other = b.get_if<T>();
    if (other == nullptr) return false;
    if constexpr (std::same_as<T, Value::List>) return std::ranges::equal(own, *other, are_same);
    if constexpr (std::same_as<T, Value::Dict>)
      return std::ranges::equal(own, *other, same_entries);
    if constexpr (std::is_trivial_v<T> || std::same_as<T, std::string>) return own == *other;
    return false;
  };
  return std::visit(is_same_as_b, a.variant());
}

bool have_one_axis(const std::optional<ChannelDim>& a, const std::optional<ChannelDim>& b) {
  return a && b ? a->axis == b->axis : !a && !b;
}

py::object filled(py::handle blank, py::handle details) {
  py::object dict = steal(PyDict_Copy(blank.ptr()));
  if (!details.is_none()) dict["extra_info"_name] = details;
  return dict;
}

py::dict blank_record(const Record& record, const std::string& name, bool has_details) {
  py::dict dict;
  dict["class"_name] = to_str(name);
  dict["id"_name] = record.id & kAddressBits;
  dict["tracing"_name] = true;
  dict["do_transforms"_name] = record.fired;
  dict["orig_size"_name] = to_tuple(record.original_size);
  dict["lazy"_name] = false;
  if (has_details) dict["extra_info"_name] = py::none();
  return dict;
}

const Origin* origin_in(const Metadata& meta) {
  return static_cast<const Origin*>(meta.origin.get());
}

bool has_new_affine(const Metadata& meta) {
  return meta.origin == nullptr || meta.described_as != nullptr ||
         origin_in(meta)->affine != meta.affine || meta.squeezed_axes > 0;
}

py::tuple changes_with(const Metadata& meta, int rank, const py::list& records) {
  const Origin* origin = origin_in(meta);
  const Metadata& described = meta.described_as != nullptr ? *meta.described_as : meta;
  py::dict entries = described.header != nullptr ? to_python(*described.header) : py::dict();
  for (const auto& [key, value] : meta.notes) entries[to_str(key)] = to_python(value);
  if (origin == nullptr && !meta.filename.empty())
    entries["filename_or_obj"_name] = to_str(meta.filename);
  if (meta.squeezed_axes > 0) entries["_squeezed_axes"_name] = meta.squeezed_axes;
  if (meta.channel_dim) {
    const std::optional<int> axis = meta.channel_dim->axis;
    entries["original_channel_dim"_name] =
        axis ? py::object(py::int_(*axis)) : py::float_(std::numeric_limits<double>::quiet_NaN());
  }
  if (origin == nullptr && meta.traced && meta.carrier.wrapper == Carrier::Wrapper::kImage)
    entries["applied_operations"_name] = py::list();
  const bool reshaped = origin == nullptr || origin->rank != rank;
  return py::make_tuple(
      origin_of(meta), has_new_affine(meta) ? to_ndarray(meta.affine) : py::none(), entries,
      records, meta.continues_history, reshaped ? py::object(py::int_(rank)) : py::none(),
      meta.described_as != nullptr ? py::object(py::make_tuple(origin_of(described))) : py::none());
}

/// Whether the affine and notes of `meta` can be stacked with those of `first`.
bool fits_columns(const Metadata& meta, const Metadata& first) {
  constexpr auto kName = &Value::Dict::value_type::first;
  return has_new_affine(meta) && meta.described_as == nullptr && meta.squeezed_axes == 0 &&
         (meta.origin == nullptr || origin_in(meta)->has_4x4_affine) &&
         std::ranges::equal(meta.notes, first.notes, {}, kName, kName) &&
         std::ranges::find(meta.notes, "affine", kName) == meta.notes.end();
}

/// Whether `a` and `b` differ only in their affines, notes and records.
bool share_changes(const Metadata& a, const Metadata& b) {
  return a.origin == b.origin && a.header == b.header && a.filename == b.filename &&
         a.continues_history == b.continues_history && have_one_axis(a.channel_dim, b.channel_dim);
}

/// Turns records into dictionaries. Those of a batch are nearly the same, and copying a dictionary
/// takes a tenth of the time of building it. Equal records share one, as MONAI's do after a copy.
class RecordWriter {
 public:
  /// `row` is the image's place in its batch. `meta` must outlive the writer.
  py::list operator()(const Metadata& meta, std::size_t row);

 private:
  struct Written {
    const Value* details = nullptr;
    py::object dict;
  };
  /// For the records that differ only in their details.
  struct Template {
    const Record* record;
    py::object own;
    py::object applied;
    std::vector<Written> rows;
    std::size_t last_row = 0;
  };

  py::handle written(const Record& record, std::size_t row);
  Template& template_for(const Record& record);

  std::vector<Template> templates_;
};

py::list RecordWriter::operator()(const Metadata& meta, std::size_t row) {
  py::list records;
  for (const Record& record : meta.history) {
    if (record.id == kUntraced) continue;
    records.append(record.origin != nullptr ? static_cast<PyObject*>(record.origin.get())
                                            : written(record, row));
  }
  return records;
}

py::handle RecordWriter::written(const Record& record, std::size_t row) {
  Template& blank = template_for(record);
  blank.rows.resize(std::max(blank.rows.size(), row + 1));
  Written& own = blank.rows[row];
  const auto fits = [&](const Written& known) {
    return known.dict && are_same(*known.details, record.details);
  };
  if (fits(own)) return own.dict;
  if (fits(blank.rows[blank.last_row])) return blank.rows[blank.last_row].dict;
  const py::object details = to_python(record.details);
  own = {&record.details,
         filled(blank.own, blank.applied ? filled(blank.applied, details) : details)};
  blank.last_row = row;
  return own.dict;
}

RecordWriter::Template& RecordWriter::template_for(const Record& record) {
  const auto found = std::ranges::find_if(templates_, [&](const Template& known) {
    const Record& other = *known.record;
    return other.id == record.id && other.fired == record.fired && other.name == record.name &&
           other.applied == record.applied && other.original_size == record.original_size &&
           other.details.is_null() == record.details.is_null();
  });
  if (found != templates_.end()) return *found;
  const bool wraps = !record.applied.empty();
  const bool has_details = !record.details.is_null();
  const py::dict own = blank_record(record, record.name, wraps || has_details);
  own["step"_name] = record.id;
  return templates_.emplace_back(Template{
      &record, own, wraps ? blank_record(record, record.applied, has_details) : py::object()});
}

}  // namespace

py::handle origin_of(const Metadata& meta) {
  return meta.origin != nullptr ? origin_in(meta)->object.get() : Py_None;
}

bool is_unchanged(const Metadata& meta) {
  return !has_new_affine(meta) && meta.history.empty() && meta.continues_history &&
         meta.notes.empty() && meta.header == nullptr &&
         have_one_axis(meta.channel_dim, origin_in(meta)->channel_dim);
}

py::list records_of(const Metadata& meta) { return RecordWriter()(meta, 0); }

py::object copy_records(py::handle records, int depth) {
  constexpr int kDeepestRecord = 256;
  const auto is_container = [](py::handle value) {
    return PyDict_CheckExact(value.ptr()) || PyList_CheckExact(value.ptr());
  };
  if (!is_container(records)) return py::reinterpret_borrow<py::object>(records);
  detail::require(depth < kDeepestRecord, "a record of a transform contains itself");
  if (PyList_CheckExact(records.ptr())) {
    py::list copy;
    for (const py::handle one : records) copy.append(copy_records(one, depth + 1));
    return copy;
  }
  py::object copy = steal(PyDict_Copy(records.ptr()));
  for (const auto& [key, value] : py::reinterpret_borrow<py::dict>(records)) {
    if (is_container(value)) copy[key] = copy_records(value, depth + 1);
  }
  return copy;
}

py::tuple changes_of(const Image& image) {
  return changes_with(image.meta, image.plan.rank(), records_of(image.meta));
}

py::tuple changes_of(std::span<const Metadata> all, int rank) {
  const Metadata& first = all.front();
  const bool has_columns =
      std::ranges::all_of(all, [&](const Metadata& meta) { return fits_columns(meta, first); });
  RecordWriter write;
  py::list groups;
  py::list records;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (i == 0 || !has_columns || !share_changes(all[i - 1], all[i])) {
      records = py::list();
      groups.append(py::make_tuple(changes_with(all[i], rank, py::list()), records));
    }
    records.append(write(all[i], i));
  }
  const py::dict columns;
  if (has_columns) columns["affine"_name] = to_ndarray(affines_of(all));
  for (std::size_t k = 0; has_columns && k < first.notes.size(); ++k) {
    std::vector<const Value*> values(all.size());
    for (std::size_t i = 0; i < all.size(); ++i) values[i] = &all[i].notes[k].second;
    columns[to_str(first.notes[k].first)] = collate_values(values);
  }
  return py::make_tuple(groups, columns);
}

py::object later_changes_of(std::vector<Metadata>& all, int rank) {
  const auto can_wait = [&](const Metadata& meta) {
    const Origin* origin = origin_in(meta);
    if (meta.described_as != nullptr || meta.squeezed_axes > 0) return false;
    // A MetaTensor's spatial rank cannot wait. For bare arrays it follows from their shape, unless
    // a header or a note gives another.
    if (all.front().origin == nullptr) {
      return origin == nullptr && meta.header == nullptr &&
             std::ranges::count(meta.notes, "spatial_shape", &Value::Dict::value_type::first) == 0;
    }
    return origin != nullptr && origin->is_meta_tensor && origin->has_4x4_affine &&
           origin->rank == rank;
  };
  if (!std::ranges::all_of(all, can_wait)) return {};
  // The inputs may change or end before then, so their metadata is copied now.
  std::shared_ptr<void> input;
  std::shared_ptr<Origin> copy;
  for (Metadata& meta : all) {
    if (meta.origin != input) {
      input = meta.origin;
      copy = std::make_shared<Origin>(*origin_in(meta));
      copy->object = share_object(from_package<"voxaug._wrappers", "Kept">()(origin_of(meta)));
    }
    meta.origin = copy;
  }
  return py::cast(LaterChanges{std::move(all), rank});
}

Tensor affines_of(std::span<const Metadata> all) {
  Tensor affines = Tensor::empty({std::ssize(all), 4, 4}, DType::kFloat64);
  auto* next = affines.data<double>();
  for (const Metadata& meta : all) next = std::ranges::copy(meta.affine.values, next).out;
  return affines;
}

}  // namespace voxaug::python
