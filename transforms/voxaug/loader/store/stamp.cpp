#include "voxaug/loader/store/stamp.h"

#include <sys/stat.h>

#include <fstream>
#include <iomanip>
#include <set>

#include "voxaug/core/version.h"
#include "voxaug/formats/file.h"
#include "voxaug/formats/formats.h"
#include "voxaug/formats/gzip.h"
#include "voxaug/loader/store/value_codec.h"

namespace voxaug::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kDigestedPiece = 1 << 20;
/// Reading a larger file would take longer than preparing the cases that use a part of it.
constexpr std::size_t kLargestDigested = std::size_t{4} << 30U;

/// Describes a file without reading it. The text starts with the size, or says that the file is
/// missing.
std::string state_of(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return "absent";
  if (!S_ISDIR(status.st_mode)) {
    return concat(status.st_size, ' ', status.st_ino, ' ', status.st_mtim.tv_sec, '.',
                  status.st_mtim.tv_nsec, ' ', status.st_ctim.tv_sec, '.', status.st_ctim.tv_nsec);
  }
  std::set<std::string> names;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(path, ignored)) {
    if (!entry.is_directory(ignored)) names.insert(entry.path().filename());
  }
  return "folder:" + digest_of(encode_value(Value::List(names.begin(), names.end())));
}

std::string_view size_in(std::string_view state) { return state.substr(0, state.find(' ')); }

fs::path normal(const fs::path& path) { return absolute(path).lexically_normal(); }

}  // namespace

std::string digest_of(std::string_view bytes) {
  std::ostringstream text;
  text << std::hex << std::setfill('0') << std::setw(16) << std::hash<std::string_view>{}(bytes)
       << std::setw(8) << checksum(bytes_in(bytes));
  return text.str();
}

Stamps::Stamps(const fs::path& root) : root_(root.empty() ? root : normal(root / "")) {}

fs::path Stamps::root_of(const Value& stamp) { return held<std::string>(stamp.at("root")); }

fs::path Stamps::place_of(const fs::path& file) const {
  const fs::path inside = normal(file).lexically_relative(root_);
  std::error_code ignored;
  // After a symbolic link, ".." cannot be resolved from the path's text alone.
  const bool is_inside = !inside.empty() && *inside.begin() != ".." &&
                         (!exists(file, ignored) || equivalent(root_ / inside, file, ignored));
  return is_inside ? inside : absolute(file);
}

/// A digest of the file. Empty if it cannot be read, or is too large.
std::string Stamps::contents_of(const fs::path& path, const std::string& state) try {
  const std::string key = path.native() + state;
  if (const std::scoped_lock lock(mutex_); digests_.contains(key)) return digests_[key];
  const File file = File::to_read(path);
  const std::size_t size = file.status().size;
  if (size > kLargestDigested) return "";
  const Bytes buffer = Bytes::allocate(std::min(size, kDigestedPiece));
  std::string digests;
  for (std::size_t offset = 0; offset < size; offset += kDigestedPiece) {
    const Bytes piece = buffer.first(std::min(kDigestedPiece, size - offset));
    file.read(offset, piece.view);
    digests += digest_of(piece.text());
  }
  const std::scoped_lock lock(mutex_);
  return size > kDigestedPiece ? digests_[key] = digest_of(digests) : digest_of(digests);
} catch (const Error&) {
  return "";
}

Value Stamps::record(const std::function<void()>& make) {
  std::map<fs::path, std::pair<std::string, std::string>> files;
  const ReadObserver observer([&](const fs::path& named) {
    if (named.empty() || files.contains(absolute(named))) return;
    const std::string state = state_of(named);
    files[absolute(named)] = {state, contents_of(absolute(named), state)};
  });
  make();
  Value::List list;
  for (const auto& [path, fields] : files) {
    // If the file changed meanwhile, the digest may not match the data that was loaded.
    list.emplace_back(Value::List{place_of(path).string(), fields.first,
                                  state_of(path) == fields.first ? fields.second : ""});
  }
  return Value::Dict{{"version", VOXAUG_VERSION}, {"root", root_.string()}, {"files", list}};
}

bool Stamps::is_current(const Value& stamp, const fs::path& seen) {
  if (held<std::string>(stamp.at("version")) != VOXAUG_VERSION) return false;
  std::vector<std::tuple<fs::path, std::string, std::string>> doubtful;
  std::string all_states = encode_value(stamp);
  for (const Value& file : held<Value::List>(stamp.at("files"))) {
    const auto& fields = held<Value::List>(file);
    require(fields.size() == 3, "a stamp lacks the state of a file");
    const fs::path path = root_ / held<std::string>(fields[0]);
    const std::string state = state_of(path);
    if (state == held<std::string>(fields[1])) continue;
    if (size_in(state) != size_in(held<std::string>(fields[1]))) return false;
    doubtful.emplace_back(path, state, held<std::string>(fields[2]));
    all_states += state;
  }
  if (doubtful.empty()) return true;
  const std::string verdict = digest_of(all_states);
  if (std::string earlier; std::ifstream(seen) >> earlier && earlier == verdict) return true;
  for (const auto& [path, state, digest] : doubtful) {
    if (digest.empty() || contents_of(path, state) != digest) return false;
  }
  std::ofstream(seen) << verdict;  // If that fails, the next run reads them again.
  return true;
}

}  // namespace voxaug::detail
