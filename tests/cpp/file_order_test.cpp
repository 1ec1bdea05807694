// Files have their channels last, if any, and transforms need them first.

#include <unistd.h>

#include <filesystem>

#include "backend_test.h"
#include "voxaug/config.h"
#include "voxaug/io/image_file.h"

namespace voxaug {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

class FileOrderTest : public BackendTest {
 protected:
  void TearDown() override { std::filesystem::remove(path); }

  Image loaded() {
    save(path, Image(counting<float>({4, 5, 6})), context());
    Image image = load(path);
    image.plan = Plan(on_device(on_host(image.tensor())));
    return image;
  }

  Image run(const std::string& steps, Image image) {
    return (*parse_config("[" + steps + "]"))(std::move(image), context());
  }

  template <class Action>
  static std::string warnings_of(Action action) {
    testing::internal::CaptureStderr();
    action();
    return testing::internal::GetCapturedStderr();
  }

  const std::string path = detail::concat(testing::TempDir(), "file_order_", getpid(), ".nii");
  const std::string spacing = R"({"_target_": "Spacing", "pixdim": 2})";
  const std::string channel = R"({"_target_": "EnsureChannelFirst", "channel_dim": "no_channel"},)";
};
VOXAUG_ON_BOTH_BACKENDS(FileOrderTest);

TEST_P(FileOrderTest, AStepThatWouldTakeXForChannelsSaysSo) {
  for (const std::string& step : {spacing, std::string(R"({"_target_": "Flip"})"),
                                  std::string(R"({"_target_": "Zoom", "zoom": 2})")}) {
    EXPECT_THAT(warnings_of([&] { run(step, loaded()); }), HasSubstr("x is taken for channels"));
    EXPECT_THAT(warnings_of([&] { run(channel + step, loaded()); }), IsEmpty());
  }
}

TEST_P(FileOrderTest, SavingChannelsAsXSaysSo) {
  for (const Image& result :
       {run(channel + spacing, loaded()), run(spacing, Image(counting<float>({2, 4, 5, 6})))}) {
    Queue queue(context());
    EXPECT_THAT(detail::save_and_warn(path, result, queue),
                testing::ElementsAre(HasSubstr("the file takes them for x")));
  }
}

TEST_P(FileOrderTest, AnImageInTheFilesOrderIsSavedInSilence) {
  for (const std::string& steps : {std::string(R"({"_target_": "ScaleIntensity"})"),
                                   channel + spacing + R"(, {"_target_": "SqueezeDim"})"}) {
    Queue queue(context());
    EXPECT_THAT(detail::save_and_warn(path, run(steps, loaded()), queue), IsEmpty());
  }
}

}  // namespace
}  // namespace voxaug
