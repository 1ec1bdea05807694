#include "voxaug/formats/formats.h"

#include <algorithm>
#include <atomic>
#include <list>
#include <mutex>
#include <utility>

#include "voxaug/backend/threads.h"
#include "voxaug/formats/file.h"
#include "voxaug/formats/numpy.h"

namespace voxaug {
namespace {

using Formats = std::vector<FileFormat>;

/// Each registration adds a new list, so that readers need no lock, which a fork could leave held.
struct FormatRegistry {
  std::mutex registering;
  std::list<Formats> lists{detail::built_in_formats()};
  std::atomic<const Formats*> latest = &lists.back();
};

FormatRegistry& format_registry() {
  static auto* const registry = new FormatRegistry;  // Threads may still read files at exit.
  return *registry;
}

template <class Predicate>
const FileFormat* last_format(Predicate matches) {
  const Formats& formats = *format_registry().latest;
  const auto found = std::find_if(formats.rbegin(), formats.rend(), matches);
  return found == formats.rend() ? nullptr : &*found;
}

bool has_suffix_of(const FileFormat& format, const std::filesystem::path& path) {
  const std::string name = detail::lower_case(path.string());
  return std::ranges::any_of(format.suffixes, [&](const std::string& suffix) {
    return name.ends_with(detail::lower_case(suffix));
  });
}

[[noreturn]] void refuse_format(bool writing) {
  std::vector<std::string> labels;
  for (const FileFormat& format : *format_registry().latest) {
    if (writing && !format.write) continue;
    std::string suffixes;
    for (const std::string& suffix : format.suffixes)
      suffixes += (suffixes.empty() ? " (" : ", ") + suffix;
    if (!suffixes.empty()) suffixes += ')';
    labels.push_back(format.label.empty() ? format.name + suffixes : format.label);
  }
  std::string list;
  for (const std::string& label : labels)
    list += list.empty() ? label : (&label == &labels.back() ? " and " : ", ") + label;
  detail::fail(ErrorKind::kUnsupported, "not a format that voxaug ", writing ? "writes" : "reads",
               ": ", list);
}

thread_local const detail::ReadObserver* innermost_observer = nullptr;

}  // namespace

void register_format(FileFormat format) {
  detail::require(!format.name.empty() && format.read &&
                      (!format.suffixes.empty() || format.recognises) &&
                      std::ranges::count(format.suffixes, "") == 0,
                  "the format '", format.name,
                  "' needs a name, `read`, and either `recognises` or suffixes that are not empty");
  FormatRegistry& registry = format_registry();
  const std::scoped_lock lock(registry.registering);
  Formats& formats = registry.lists.emplace_back(*registry.latest);
  std::erase_if(formats, [&](const FileFormat& other) { return other.name == format.name; });
  formats.push_back(std::move(format));
  registry.latest = &formats;
}

StoredImage detail::read_image_file(const std::filesystem::path& path, const ReadOptions& options,
                                    std::span<const std::filesystem::path> slices) {
  const std::string place = slices.size() > 1
                                ? concat(path.string(), " and ", slices.size() - 1, " more")
                                : path.string();
  try {
    ReadObserver::announce(path);
    const FileFormat* format =
        is_folder(path) ? nullptr
                        : last_format([&](const FileFormat& f) { return has_suffix_of(f, path); });
    if (format == nullptr)
      format = last_format([&](const FileFormat& f) { return f.recognises && f.recognises(path); });
    if (format == nullptr) refuse_format(/*writing=*/false);
    StoredImage image = format->read({path, options, parallel_for, ReadObserver::announce, slices});
    require(image.voxels.device().is_host() && image.spatial_rank >= 0 && image.spatial_rank <= 3,
            "the reader of ", format->name, " must give host voxels and at most 3 spatial axes");
    for (std::string& warning : image.warnings) warning.insert(0, place + ": ");
    return image;
  } catch (const Error& error) {
    throw error.within(place);
  }
}

std::vector<StoredImage> detail::read_image_arrays(const std::filesystem::path& path,
                                                   ReadOptions options) {
  if (lower_case(path.extension()) != ".npz") return {read_image_file(path, options)};
  std::vector<std::string> keys = std::move(options.npz_keys);
  if (keys.empty()) keys = within(path.string(), [&] { return npz_keys(path); });
  std::vector<StoredImage> arrays;
  for (const std::string& key : keys) {
    options.npz_keys = {key};
    arrays.push_back(read_image_file(path, options));
    require(arrays.back().voxels.rank() == arrays.front().voxels.rank(), path.string(),
            ": its arrays '", keys.front(), "' and '", key, "' have the shapes ",
            arrays.front().voxels.shape(), " and ", arrays.back().voxels.shape(),
            "; choose among them with npz_keys");
  }
  return arrays;
}

void detail::write_image_file(const std::filesystem::path& path, const Tensor& voxels,
                              const Affine& affine) {
  try {
    const FileFormat* format =
        last_format([&](const FileFormat& f) { return f.write && has_suffix_of(f, path); });
    if (format == nullptr) refuse_format(/*writing=*/true);
    format->write(path, voxels, affine);
  } catch (const Error& error) {
    throw error.within(path.string());
  }
}

detail::ReadObserver::ReadObserver(std::function<void(const std::filesystem::path&)> report)
    : report_(std::move(report)), outer_(std::exchange(innermost_observer, this)) {}

detail::ReadObserver::~ReadObserver() { innermost_observer = outer_; }

void detail::ReadObserver::announce(const std::filesystem::path& path) {
  for (const auto* observer = innermost_observer; observer != nullptr; observer = observer->outer_)
    observer->report_(path);
}

bool detail::ReadObserver::is_watching() { return innermost_observer != nullptr; }

}  // namespace voxaug
