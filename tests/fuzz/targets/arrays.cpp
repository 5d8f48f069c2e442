// Fuzzes the readers of arrays, as images and as tables: .npy, IDX, .npz and CIFAR's batches.
#include "../../io/sets_fixture.h"
#include "sets.h"

namespace covey::fuzz {
namespace {

void read_array_set(std::vector<std::filesystem::path> paths, const Input& input) {
  const io::SetRequest set{
      .paths = std::move(paths),
      .split = input.option(0) ? "test" : "train",
      .targets = !input.option(1),
      .target_column = input.option(2) ? (input.option(3) ? "1" : "coarse") : ""};
  if ((io::kind_of(set) == io::DataKind::table) != input.option(4)) {
    const io::NumberRequest request{.set = set};
    return check_numbers(io::read_numbers(request, {}), request);
  }
  using enum io::ImageRequest::Sizing;
  const io::ImageRequest request{
      .set = set, .sizing = input.option(5) ? common : keep, .size = {2, 1}};
  check_images(io::read_images(request, {}), request);
}

void read_array_pair(const Input& input) {
  put("plain/y.npy", input.part(1));
  read_array_set({put("plain/x.npy", input.part(0))}, input);
}

void read_gzipped_pair(const Input& input) {
  read_array_set({put("packed/a-ubyte.gz", io::gzip(std::string(input.part(0)))),
                  put("packed/b-ubyte.gz", io::gzip(std::string(input.part(1))))},
                 input);
}

void read_archive(const Input& input) { read_array_set({put("zip/a.npz", input.content)}, input); }

/// The content is repeated up to two records, of the size that an option picks.
void read_cifar(const Input& input) {
  std::string batch = io::repeat(input.part(0), input.part(0).size() < 64 ? 64 : 1);
  batch.resize(2 * (input.option(7) ? 3074 : 3073) + (input.part(2).empty() ? 0 : 1));
  for (const char* list : {"cifar/batches.meta.txt", "cifar/fine_label_names.txt"}) {
    put(list, input.part(1));
  }
  read_array_set({put("cifar/data_batch_1.bin", batch)}, input);
}

}  // namespace

Target arrays_target() {
  using io::byte_string;
  using io::npy_of;
  const auto pair = [](const std::string& x, const std::string& y) { return x + "~~~~" + y; };
  const std::string images = npy_of("|u1", "2, 2, 2", "abcdefgh");
  const std::string labels = npy_of("<i2", "2,", byte_string({1, 0, 0, 0}));
  const std::vector<std::string> pairs{
      pair(images, labels),
      pair(npy_of("<f4", "2, 2", io::raw_numbers<float>({1, 2, 3, 4}), "True"),
           npy_of("<U1", "2,", byte_string({'a', 0, 0, 0, 'b', 0, 0, 0}))),
      pair(npy_of(">i4", "1, 1, 1, 5", std::string(20, '\1')),
           npy_of("|b1", "1, 2", byte_string({0, 1}))),
      pair(byte_string({0, 0, 8, 3, 0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0, 1, 7, 9}),
           byte_string({0, 0, 8, 1, 0, 0, 0, 1, 3}))};
  return {.name = "arrays",
          .forms = {{read_array_pair, pairs},
                    {read_gzipped_pair, pairs},
                    {read_archive,
                     {io::npz_of({{"x.npy", images}, {"y.npy", labels}}, io::ZipMethod::stored),
                      io::npz_of({{"x_train.npy", images}, {"y_train.npy", labels}},
                                 io::ZipMethod::deflated)}},
                    {read_cifar, {"\1~~~~cat\ndog\n"}}},
          .words =
              "<f2 <f4 >f8 |b1 |i1 <u2 >u2 <i8 <u8 |S2 <U1 |O True False descr shape "
              "PK\1\2 PK\5\6 \xFF\xFF\xFF\xFF .npy test labels"};
}

}  // namespace covey::fuzz
