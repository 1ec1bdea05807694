#include "voxaug/formats/itk/dicom_file.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "voxaug/formats/file.h"

namespace voxaug::detail::itk_io::dicom {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostEntries = 200'000;

/// Adds the files of `folder`, and its subfolders that are not hidden, each in the order of their
/// names.
void list_entries(const fs::path& folder, std::vector<fs::path>& files,
                  std::vector<fs::path>& folders) {
  std::error_code error;
  std::vector<fs::directory_entry> entries(fs::directory_iterator(folder, error), {});
  if (error) fail(ErrorKind::kFile, "cannot list ", folder.string(), ": ", error.message());
  std::sort(entries.begin(), entries.end());  // NOLINT(modernize-use-ranges): libstdc++ 12 cannot.
  for (const fs::directory_entry& entry : entries) {
    const fs::file_type type = entry.status(error).type();
    const bool is_shown = !entry.path().filename().string().starts_with('.');
    // A broken link may be a slice, unless it is hidden.
    if (type == fs::file_type::regular || (type == fs::file_type::not_found && is_shown))
      files.push_back(entry);
    if (type == fs::file_type::directory && is_shown) folders.push_back(entry);
  }
}

/// The files in `folders` and below them. A folder that links lead to twice counts once.
std::vector<fs::path> files_below(std::vector<fs::path> folders, const ReadRequest& request) {
  std::vector<fs::path> files;
  std::error_code ignored;
  std::set<fs::path> seen{fs::canonical(request.path, ignored)};
  for (std::size_t k = 0; k < folders.size(); ++k) {
    const fs::path folder = folders[k];
    if (!seen.insert(fs::canonical(folder, ignored)).second) continue;
    request.announce_read(folder);
    list_entries(folder, files, folders);
    require(files.size() + folders.size() <= kMostEntries, "its subfolders hold more than ",
            kMostEntries, " files; name the folder of the series");
  }
  return files;
}

/// A slice that was lost from the end of a series would leave no gap, so this doubts any stray
/// that has a slice's name.
bool is_doubtful_stray(const fs::path& path) {
  const std::string name = path.filename().string();
  if (name.starts_with('.') || !lower_case(name).ends_with(".dcm")) return false;
  const Bytes start = read_file(path, 128);
  if (start.text().find_first_not_of('\0') == std::string_view::npos)
    fail(ErrorKind::kFile, "cut short or damaged: it has no DICOM header");
  return true;
}

std::string class_of(const DataSet& tags) {
  return std::string(
      tags.text(tags.find(Tag::kStoredClass) != nullptr ? Tag::kStoredClass : Tag::kClass));
}

/// How the user is shown a series. Anonymisers may leave only some of this.
std::string describe_series(const File& file) {
  const DataSet& tags = file.tags;
  return concat("UID '", tags.text(Tag::kSeriesUid), "', number '", tags.text(Tag::kSeriesNumber),
                "', description '", file.words(tags, Tag::kSeriesDescription), "'");
}

/// The name that ITK gives the series for MONAI: the UID, and then details run together.
std::string itk_identifier(const DataSet& tags) {
  std::string name = concat(tags.text(Tag::kSeriesUid), '.', tags.text(Tag::kSeriesNumber),
                            tags.text(Tag::kSequenceName), tags.text(Tag::kSliceThickness),
                            tags.number(Tag::kRows).value_or(0),
                            tags.number(Tag::kColumns).value_or(0), tags.text(Tag::kSeriesDate));
  std::erase_if(name, [](unsigned char letter) {
    return letter != '.' && (letter > 'z' || std::isalnum(letter) == 0);
  });
  return name;
}

bool answers_to(const File& file, std::string_view name) {
  const DataSet& tags = file.tags;
  return name.empty() || name == tags.text(Tag::kSeriesUid) ||
         name == tags.text(Tag::kSeriesNumber) ||
         name == file.words(tags, Tag::kSeriesDescription) || name == itk_identifier(tags);
}

class Survey {
 public:
  Survey(const ReadRequest& request, std::vector<std::string>& warnings)
      : request_(&request), warnings_(&warnings) {}

  /// Reads the files on the pool, a few at a time, since most may belong to other series.
  void visit(std::span<const fs::path> paths) {
    constexpr std::size_t kFilesAtOnce = 128;
    for (std::size_t start = 0; start < paths.size(); start += kFilesAtOnce) {
      const auto part = paths.subspan(start, std::min(kFilesAtOnce, paths.size() - start));
      std::ranges::for_each(part, request_->announce_read);
      std::vector<std::optional<File>> files(part.size());
      request_->parallel_for(std::ssize(part), [&](std::int64_t k) { files[k] = read(part[k]); });
      for (std::optional<File>& file : files) {
        if (file) add(*std::move(file));
      }
    }
  }

  bool is_empty() const { return series_.empty(); }

  std::vector<File> take_series() {
    const std::string& wanted = request_->options.series_name;
    if (series_.empty())
      fail(ErrorKind::kMissingFile, "the folder holds no DICOM ",
           request_->options.segments ? "SEG or RTSTRUCT" : "image");
    const std::set<std::string>& chosen = chosen_.empty() ? chosen_localizers_ : chosen_;
    if (chosen.empty())
      fail(ErrorKind::kValue, "no series is named '", wanted, "'. The folder holds:", listing());
    if (chosen.size() > 1) {
      fail(ErrorKind::kValue, "the folder holds ", chosen.size(), " series",
           wanted.empty() ? "" : " named '" + wanted + "'",
           "; choose one with series_name, by its UID, number or description:", listing());
    }
    if (files_.empty()) files_.swap(localizers_);
    if (!localizers_.empty())
      warnings_->push_back(localizers_.front().name + " is a localizer, and was skipped");
    // Reports and the like have no pixels. A file of the slices' own class must have lost them.
    if (const auto cut = without_pixels_.find(class_of(files_.front().tags));
        cut != without_pixels_.end()) {
      fail(ErrorKind::kFile, cut->second, ": cut short: it ends before its pixels");
    }
    return std::move(files_);
  }

 private:
  struct Series {
    std::string description;
    int files = 0;
  };

  /// A doubtful stray has only a name.
  std::optional<File> read(const fs::path& path) const {
    const bool is_listed = !request_->slices.empty();
    const std::string name = is_listed ? path.filename() : path.lexically_relative(request_->path);
    return within(name, [&]() -> std::optional<File> {
      if (is_dicom_file(path)) {
        File file = File::read(path);
        file.name = name;
        return file;
      }
      if (is_listed) fail(ErrorKind::kFile, "cut short, or not a DICOM file");
      return is_doubtful_stray(path) ? std::optional(File{.name = name}) : std::nullopt;
    });
  }

  void add(File file) {
    const DataSet& tags = file.tags;
    if (file.memory.empty()) {
      warnings_->push_back(file.name + " is not DICOM, and was skipped");
      return;
    }
    if (request_->options.segments ? !file.has_segments() : tags.pixels() == nullptr) {
      without_pixels_.emplace(class_of(tags), file.name);
      return;
    }
    const std::string_view uid = tags.text(Tag::kSeriesUid);
    const std::string key = uid.empty() ? describe_series(file) : std::string(uid);
    if (series_[key].files++ == 0) series_[key].description = describe_series(file);
    if (!answers_to(file, request_->options.series_name)) return;
    const bool is_localizer =
        tags.text(Tag::kImageType).find("LOCALIZER") != std::string_view::npos;
    std::set<std::string>& chosen = is_localizer ? chosen_localizers_ : chosen_;
    chosen.insert(key);
    // With two, the files are of no more use, and the folder may be large.
    if (chosen.size() == 1) (is_localizer ? localizers_ : files_).push_back(std::move(file));
  }

  std::string listing() const {
    std::string text;
    for (const auto& [key, series] : series_)
      text += concat("\n  ", series.description, ": ", series.files,
                     series.files == 1 ? " file" : " files");
    return text;
  }

  const ReadRequest* request_;
  std::vector<std::string>* warnings_;
  std::map<std::string, Series> series_;
  std::set<std::string> chosen_;
  std::vector<File> files_;
  /// These count only if there is nothing else.
  std::set<std::string> chosen_localizers_;
  std::vector<File> localizers_;
  /// The name of a file of each class.
  std::map<std::string, std::string> without_pixels_;
};

}  // namespace

std::vector<File> read_series(const ReadRequest& request, std::vector<std::string>& warnings) {
  std::vector<fs::path> files(request.slices.begin(), request.slices.end());
  std::vector<fs::path> folders;
  if (files.empty()) list_entries(request.path, files, folders);
  Survey survey(request, warnings);
  survey.visit(files);
  if (survey.is_empty()) survey.visit(files_below(std::move(folders), request));
  return survey.take_series();
}

}  // namespace voxaug::detail::itk_io::dicom
