#include "voxaug/formats/itk/dicom_file.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "voxaug/formats/file.h"

namespace voxaug::detail::itk_io::dicom {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> list_files(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code ignored;
    const fs::file_type type = entry->status(ignored).type();
    // A broken link may be a slice, unless it is hidden.
    const bool is_broken =
        type == fs::file_type::not_found && !entry->path().filename().string().starts_with('.');
    if (type == fs::file_type::regular || is_broken) files.push_back(entry->path());
  }
  if (error) fail(ErrorKind::kFile, "cannot list the folder: ", error.message());
  std::ranges::sort(files);
  return files;
}

/// A slice that was lost from the end of a series would leave no gap, so this doubts any stray
/// that has a slice's name.
void pass_over(const fs::path& path, std::vector<std::string>& warnings) {
  const std::string name = path.filename().string();
  if (name.starts_with('.') || !lower_case(name).ends_with(".dcm")) return;
  const Bytes start = read_file(path, 128);
  if (start.text().find_first_not_of('\0') == std::string_view::npos)
    fail(ErrorKind::kFile, "cut short or damaged: it has no DICOM header");
  warnings.push_back(name + " is not DICOM, and was skipped");
}

std::string class_of(const DataSet& tags) {
  return std::string(
      tags.text(tags.find(Tag::kStoredClass) != nullptr ? Tag::kStoredClass : Tag::kClass));
}

/// In UTF-8, if the file is in that or in Latin-1.
std::string description_of(const DataSet& tags) {
  const std::string_view stored = tags.text(Tag::kSeriesDescription);
  if (tags.text(Tag::kCharacterSet) != "ISO_IR 100") return std::string(stored);
  std::string text;
  for (const unsigned char letter : stored) {
    if (letter >= 0x80) text += static_cast<char>(0xC0U | (letter >> 6U));
    text += static_cast<char>(letter >= 0x80 ? letter & 0xBFU : letter);
  }
  return text;
}

/// How the user is shown a series. Anonymisers may leave only some of this.
std::string describe_series(const DataSet& tags) {
  return concat("UID '", tags.text(Tag::kSeriesUid), "', number '", tags.text(Tag::kSeriesNumber),
                "', description '", description_of(tags), "'");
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

bool answers_to(const DataSet& tags, std::string_view name) {
  return name.empty() || name == tags.text(Tag::kSeriesUid) ||
         name == tags.text(Tag::kSeriesNumber) || name == description_of(tags) ||
         name == itk_identifier(tags);
}

class Survey {
 public:
  explicit Survey(std::string wanted) : wanted_(std::move(wanted)) {}

  void add(File file) {
    const DataSet& tags = file.tags;
    if (tags.pixels() == nullptr) {
      without_pixels_.emplace(class_of(tags), file.name);
      return;
    }
    const std::string_view uid = tags.text(Tag::kSeriesUid);
    const std::string key = uid.empty() ? describe_series(tags) : std::string(uid);
    ++series_.try_emplace(key, Series{.description = describe_series(tags)}).first->second.files;
    if (!answers_to(tags, wanted_)) return;
    chosen_.insert(key);
    // With two, the files are of no more use, and the folder may be large.
    if (chosen_.size() == 1) files_.push_back(std::move(file));
  }

  std::vector<File> take_series() {
    if (series_.empty())
      fail(ErrorKind::kMissingFile,
           "the folder holds no DICOM image (its subfolders are not searched)");
    if (chosen_.empty())
      fail(ErrorKind::kValue, "no series is named '", wanted_, "'. The folder holds:", listing());
    if (chosen_.size() > 1) {
      fail(ErrorKind::kValue, "the folder holds ", chosen_.size(), " series",
           wanted_.empty() ? "" : " named '" + wanted_ + "'",
           "; choose one with series_name, by its UID, number or description:", listing());
    }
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

  std::string listing() const {
    std::string text;
    for (const auto& [key, series] : series_)
      text += concat("\n  ", series.description, ": ", series.files,
                     series.files == 1 ? " file" : " files");
    return text;
  }

  std::string wanted_;
  std::map<std::string, Series> series_;
  std::set<std::string> chosen_;
  std::vector<File> files_;
  /// The name of a file of each class.
  std::map<std::string, std::string> without_pixels_;
};

}  // namespace

std::vector<File> read_series(const ReadRequest& request, std::vector<std::string>& warnings) {
  Survey survey(request.options.series_name);
  for (const fs::path& path : list_files(request.path)) {
    request.announce_read(path);
    within(path.filename().string(), [&] {
      if (is_dicom_file(path)) {
        survey.add(File::read(path));
      } else {
        pass_over(path, warnings);
      }
    });
  }
  return survey.take_series();
}

}  // namespace voxaug::detail::itk_io::dicom
