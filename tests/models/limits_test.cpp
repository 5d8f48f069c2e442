// The limits on what the built-in models read.
#include <covey/covey.h>
#include <covey/models.h>

#include <algorithm>

#include "tests/support/support.h"

namespace covey::models {
namespace {

std::string fault_of_layer_list(const Value::List& layers) {
  const std::vector<Key> keys = sequential().keys;
  return std::ranges::find(keys, "model.layers", &Key::name)->check(layers);
}

TEST(ModelLimit, OnLayersAndTheirText) {
  EXPECT_THAT(fault_of_layer_list({Value::List(10'000, "relu"), "dense"}),
              ::testing::HasSubstr("10001 layers, and the limit is 10000"));
  EXPECT_EQ(fault_of_layer_list({"relu" + std::string(996, ' ')}), "");
  EXPECT_THAT(fault_of_layer_list({"relu" + std::string(997, ' ')}),
              ::testing::HasSubstr("limit of 1000 bytes"));
}

TEST(ModelLimit, OnAReleasedModelWhoseLinesMayEndInAnyWay) {
  const testing::ScratchFolder folder;
  const std::filesystem::path file = folder.write("model", "# deepbind 0.1\r\n\r# a\nb");
  const auto fault = [&] { return testing::refusal([&] { deepbind().read_foreign(file); }); };
  EXPECT_THAT(fault(), ::testing::HasSubstr("model:4: expected"));
  std::filesystem::resize_file(file, (16 << 20) + 1);
  EXPECT_THAT(fault(), ::testing::HasSubstr("limit of 16 MiB"));
}

}  // namespace
}  // namespace covey::models
