// What a program needs to embed the library: DLPack, the version, and its own log for warnings.

#include <thread>

#include "backend_test.h"
#include "voxaug/backend/dlpack.h"
#include "voxaug/backend/dlpack_abi.h"
#include "voxaug/core/version.h"
#include "voxaug/core/warnings.h"

static_assert(VOXAUG_VERSION_AT_LEAST(0, 1, 9));
static_assert(VOXAUG_VERSION_AT_LEAST(VOXAUG_VERSION_MAJOR, VOXAUG_VERSION_MINOR, 0));
static_assert(!VOXAUG_VERSION_AT_LEAST(VOXAUG_VERSION_MAJOR, VOXAUG_VERSION_MINOR + 1, 0));

namespace voxaug {
namespace {

using Dlpack = BackendTest;
VOXAUG_ON_BOTH_BACKENDS(Dlpack);

TEST_P(Dlpack, SharesAStridedViewInBothVersions) {
  const Tensor view = counting<std::int16_t>({2, 3}).permute({1, 0}).flip(0);
  for (const Tensor& back :
       {from_dlpack(to_dlpack(view)), from_dlpack(to_dlpack_versioned(view))}) {
    EXPECT_EQ(back.data(), view.data());
    EXPECT_EQ(back.device(), device());
    EXPECT_THAT(values<std::int16_t>(back), testing::ElementsAre(2, 5, 1, 4, 0, 3));
  }
}

TEST_P(Dlpack, KeepsTheMemoryUntilTheLastViewIsGone) {
  Tensor tensor = counting<float>({4});
  const std::weak_ptr<void> owner = tensor.owner();
  tensor = from_dlpack(to_dlpack(tensor)).narrow(0, 1, 2);
  EXPECT_FALSE(owner.expired());
  tensor = {};
  EXPECT_TRUE(owner.expired());
}

TEST(FromDlpack, NamesWhatItRefusesAndStillCallsTheDeleter) {
  const auto expect_refusal = [](const std::string& cause, const auto& damage) {
    const Tensor tensor = Tensor::empty({2}, DType::kFloat32);
    DLManagedTensorVersioned* managed = to_dlpack_versioned(tensor);
    damage(*reinterpret_cast<detail::dl::Versioned*>(managed));
    try {
      from_dlpack(managed);
      ADD_FAILURE() << "accepted " << cause;
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr(cause));
    }
    EXPECT_EQ(tensor.owner().use_count(), 1);
  };
  expect_refusal("version 2", [](auto& managed) { managed.version.major = 2; });
  expect_refusal("4 lanes", [](auto& managed) { managed.view.type.lanes = 4; });
  expect_refusal("device type 10", [](auto& managed) { managed.view.device_type = 10; });
  expect_refusal("not aligned", [](auto& managed) { managed.view.byte_offset = 1; });
  expect_refusal("-1 axes", [](auto& managed) { managed.view.rank = -1; });
  EXPECT_THAT([] { from_dlpack(static_cast<DLManagedTensor*>(nullptr)); }, fails_with("null"));
}

TEST(Threads, GiveTheirWarningsToTheHandlerOneAtATime) {
  std::vector<std::string> seen;
  const WarningHandler before =
      set_warning_handler([&](const std::string& message) { seen.push_back(message); });
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) thread = std::jthread(detail::emit_warning, "careful");
  threads.clear();
  EXPECT_TRUE(set_warning_handler(before));

  testing::internal::CaptureStderr();
  detail::emit_warning("again");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "voxaug: warning: again\n");
  EXPECT_EQ(seen, std::vector<std::string>(4, "careful"));
}

}  // namespace
}  // namespace voxaug
