#include "voxaug/loader/sample_cases.h"

#include "voxaug/core/warnings.h"
#include "voxaug/formats/formats.h"
#include "voxaug/loader/store/value_codec.h"
#include "voxaug/pipeline/call.h"

namespace voxaug::detail {
namespace {

template <class Visitor>
void visit_plans(Sample& sample, Visitor visit) {
  for (auto& [key, item] : sample) visit_images(item, [&](Image& image) { visit(image.plan); });
}

void add_paths(const Value& value, std::vector<std::string>& paths) {
  std::error_code ignored;
  if (const auto* text = value.get_if<std::string>();
      text != nullptr && std::filesystem::exists(*text, ignored))
    paths.push_back(*text);
  if (const auto* list = value.get_if<Value::List>()) {
    for (const Value& element : *list) add_paths(element, paths);
  }
}

/// The values that name a file or a folder.
std::vector<std::string> paths_in(const Sample& sample) {
  std::vector<std::string> paths;
  for (const auto& [key, item] : sample) {
    if (const auto* value = std::get_if<Value>(&item)) add_paths(*value, paths);
  }
  return paths;
}

/// The prefix with which the first case's paths refer to `root`. Empty if none lies under it.
std::string spelling_of(const std::filesystem::path& root, const Samples& data) {
  for (const std::string& path : paths_in(data.empty() ? Sample() : data.front())) {
    const std::filesystem::path place = Stamps(root).place_of(path);
    if (place.is_relative() && path.ends_with(place.native()))
      return path.substr(0, path.size() - place.native().size());
  }
  return "";
}

}  // namespace

SampleCases::SampleCases(Samples data, const Compose& chain, LoaderOptions options)
    : data_(std::move(data)),
      split_(chain),
      options_(std::move(options)),
      codec_(split_.prefix->steps(), spelling_of(options_.data_root, data_)),
      listed_(chain.row_keys()) {
  if (!options_.cache_dir.empty())
    fingerprint_ = concat(split_.fingerprint(options_.cache_key), encode(options_.cache_dtype));
  if (split_.separates_lazy_steps) {
    warn(
        "lazy steps do not merge across the end of the cached ones, so the patches differ from "
        "those of the whole chain");
  }
}

// Without a cache folder, an array is identified by its address, which avoids hashing its voxels.
std::string SampleCases::name(std::int64_t index) {
  Sample sample = data_[index];
  const auto [values, indices] = codec_.describe(sample);
  Value::List identity{fingerprint_, values};
  bool is_private = options_.cache_dir.empty();
  visit_plans(sample, [&](Plan& plan) {
    if (plan.is_pending()) {
      is_private = true;
      identity.emplace_back(index);
    } else if (const Tensor& array = plan.tensor(); is_private) {
      identity.emplace_back(concat(reinterpret_cast<std::uintptr_t>(array.data()), array.dtype(),
                                   array.shape(), array.strides()));
    } else {
      use_context([&](Context& context) {
        Queue queue(context);
        identity.emplace_back(digest_of(encode_value(plan.read(queue))));
      });
    }
  });
  for (const VoxelIndex& voxels : indices) identity.emplace_back(digest_of(voxels.encode()));
  // The same relative path names a different file in another working directory.
  for (const std::string& path : paths_in(sample))
    identity.emplace_back(Stamps(options_.data_root).place_of(path).string());
  return (is_private ? std::string(1, kPrivate) : "") + digest_of(encode_value(identity));
}

std::string SampleCases::place(std::int64_t index) const {
  std::string files;
  for (const std::string& path : paths_in(data_[index]))
    files += (files.empty() ? " (" : ", ") + path;
  return concat("case ", index, files, files.empty() ? "" : ")");
}

Case SampleCases::run_prefix(std::int64_t index) const {
  Samples samples{data_[index]};
  for (const std::string& path : paths_in(samples.front())) ReadObserver::announce(path);
  Case result;
  visit_plans(samples.front(), [&](const Plan& plan) {
    if (!plan.is_pending()) result.given_memory.push_back(plan.tensor().footprint());
  });
  Context context(options_.lender);
  Run run(context, {.leaves_unread = true});
  const Reads reads = track_inputs(samples, context);
  split_.prefix->plan(samples, run);
  run.finish(samples);
  run.print_warnings();
  require(samples.size() == 1, "the cached steps must give one sample, got ", samples.size());

  visit_plans(samples.front(),
              [&](Plan& plan) { result.arrays.push_back(std::exchange(plan, Plan())); });
  const auto [values, indices] = codec_.describe(samples.front());
  // Metadata takes about four times as much memory as its encoding.
  std::size_t bytes = (4 * encode_value(values).size()) + (result.arrays.size() * sizeof(Plan)) +
                      ((samples.front().end() - samples.front().begin()) * sizeof(Sample::Entry));
  for (const VoxelIndex& voxels : indices) bytes += voxels.bytes();
  result.rest_bytes = static_cast<std::int64_t>(bytes);
  result.rest = std::make_shared<Sample>(std::move(samples.front()));
  return result;
}

std::optional<Case> SampleCases::prepare(std::int64_t index) {
  try {
    return within([&] { return place(index); }, [&] { return run_prefix(index); });
  } catch (const Error& error) {
    // Running out of memory, or a GPU failure, is not the case's fault, so it is never skipped.
    if (!options_.skip_errors || error.kind() == ErrorKind::kMemory ||
        error.kind() == ErrorKind::kDevice)
      throw;
    warn(concat("skipping ", error.what()));
    return std::nullopt;
  }
}

Cases::Description SampleCases::describe(const Case& prepared) {
  return codec_.describe(*static_cast<const Sample*>(prepared.rest.get()));
}

std::shared_ptr<const void> SampleCases::restore(const Description& description,
                                                 std::size_t arrays) {
  auto sample = std::make_shared<Sample>(codec_.restore(description));
  visit_plans(*sample, [&](Plan& /*plan*/) { --arrays; });
  require(arrays == 0, "its images and its arrays differ in number");
  return sample;
}

void SampleCases::use_context(const std::function<void(Context&)>& work) {
  Context context(options_.lender);
  work(context);
}

void SampleCases::warn(const std::string& message) { emit_warning("Loader: " + message); }

Batch SampleCases::batch(const Visits& visits, const Feed::Prepared& prepared) const {
  Context context(options_.lender);
  Run run(context);
  run.share_intermediates();
  std::vector<Samples> inputs;
  std::vector<std::uint32_t> seeds;
  for (std::size_t k = 0; k < visits.size(); ++k) {
    Sample sample = *static_cast<const Sample*>(prepared[k]->rest.get());
    auto array = prepared[k]->arrays.begin();
    visit_plans(sample, [&](Plan& plan) { plan = *array++; });
    if (!sample.contains("case_index")) sample.set("case_index", Value(visits[k].index));
    inputs.emplace_back().push_back(std::move(sample));
    seeds.push_back(visits[k].seed);
    run.batch_places.push_back(visits[k].batch_place);
  }
  bool is_planned = false;
  const auto culprit = [&] { return is_planned ? "" : place(visits[run.place.index].index); };
  Batch batch = within(culprit, [&] {
    split_.rest->plan_batch(inputs, seeds, run);
    is_planned = true;
    return run.collate(join(inputs), listed_);
  });
  run.print_warnings();
  return batch;
}

}  // namespace voxaug::detail
