// Reads and writes .covey files, as docs/format.md specifies them.
#include "io/checkpoint.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstddef>
#include <optional>

#include "io/atomic_file.h"
#include "io/checkpoint_header.h"
#include "io/checksum.h"
#include "io/descriptor.h"
#include "io/limits.h"
#include "io/text.h"

namespace covey::io {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little,
              "numbers are stored as they lie in memory");

constexpr std::array<char, 8> kMagic{'\x89', 'C', 'O', 'V', 'E', 'Y', '\r', '\n'};
constexpr std::string_view kFloat32 = "f32";
constexpr std::uint64_t kAlignment = 64;
constexpr std::array<std::byte, kAlignment> kZeros{};

/// The first bytes of a file.
struct Preamble {
  std::array<char, 8> magic{};
  std::uint32_t format = 0;
  std::uint32_t header_bytes = 0;
  std::uint64_t header_checksum = 0;
};
static_assert(sizeof(Preamble) == 24);

std::uint64_t aligned(std::uint64_t size) { return (size + kAlignment - 1) & ~(kAlignment - 1); }

std::span<const std::byte> padding_after(std::uint64_t size) {
  return std::span(kZeros).first(aligned(size) - size);
}

std::uint64_t header_checksum(const Preamble& preamble, std::string_view json) {
  const auto fields = std::as_bytes(std::span(&preamble, 1));
  return checksum(std::as_bytes(std::span(json)),
                  checksum(fields.first(offsetof(Preamble, header_checksum))));
}

/// Nothing if an axis is negative or the size overflows.
std::optional<std::uint64_t> float_bytes(const Shape& shape) {
  std::int64_t bytes = sizeof(float);
  for (const std::int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(bytes, size, &bytes)) return std::nullopt;
  }
  return bytes;
}

TensorIndex lay_out(const Checkpoint& checkpoint, const fs::path& file) {
  TensorIndex index;
  std::uint64_t offset = 0;
  const auto place = [&](const Tensors& tensors) {
    std::vector<TensorEntry> entries;
    for (const auto& [name, array] : tensors) {
      const auto bytes = std::as_bytes(std::span(array.values));
      if (float_bytes(array.shape) != bytes.size()) {
        throw Error(fmt::format("{}: cannot write tensor {}, whose {} values do not fit shape {}",
                                file.string(), excerpt(name), array.values.size(),
                                covey::to_string(array.shape)));
      }
      entries.push_back({.name = name,
                         .dtype = std::string(kFloat32),
                         .shape = array.shape,
                         .offset = offset,
                         .bytes = bytes.size(),
                         .checksum = checksum(bytes)});
      offset += aligned(bytes.size());
    }
    return entries;
  };
  for (const StoredMember& member : checkpoint.members)
    index.push_back({place(member.tensors), place(member.state)});
  return index;
}

/// An open file whose header has been verified, and agrees with the file's size.
class CheckpointFile {
 public:
  explicit CheckpointFile(const fs::path& file) : file_(file), descriptor_(open_for_reading(file)) {
    struct stat status{};
    if (fstat(descriptor_.number(), &status) != 0) throw_file_error(file_, "read", errno);
    if (S_ISDIR(status.st_mode)) throw_file_error(file_, "read", EISDIR);
    if (!S_ISREG(status.st_mode)) refuse("a .covey file cannot be read from a pipe or a device");
    size_ = static_cast<std::uint64_t>(status.st_size);
    read_header();
    check_layout();
  }

  const Checkpoint& description() const { return header_.checkpoint; }

  StoredMember read_member(std::size_t number) const {
    StoredMember member = header_.checkpoint.members[number];
    member.tensors = read_tensors(header_.index[number].tensors, member.id);
    member.state = read_tensors(header_.index[number].state, member.id);
    return member;
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw InputError(fmt::format("{}: {}", file_.string(), cause));
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    throw DamagedFile(fmt::format("{}: {}", file_.string(), cause));
  }

  Tensors read_tensors(const std::vector<TensorEntry>& entries, std::string_view member) const {
    Tensors tensors;
    for (const TensorEntry& entry : entries) {
      const auto name = fmt::format("tensor {} of member {}", excerpt(entry.name), excerpt(member));
      if (!tensors.emplace(entry.name, read_tensor(entry, name)).second)
        fail(fmt::format("the header is faulty: {} is listed twice", name));
    }
    return tensors;
  }

  Preamble read_preamble() const {
    if (size_ == 0) fail("the file is empty; expected a .covey file");
    Preamble preamble;
    const std::size_t size =
        read_bytes(descriptor_, std::as_writable_bytes(std::span(&preamble, 1)), file_);
    if (!std::equal(kMagic.begin(), kMagic.begin() + std::min(size, kMagic.size()),
                    preamble.magic.begin())) {
      fail("this is not a .covey file, or its first bytes are damaged");
    }
    check_reaches(sizeof preamble);
    if (preamble.format == 0) fail("the file is damaged: its format version is 0");
    if (preamble.header_bytes > kMaxCheckpointHeaderBytes) {
      fail(fmt::format("the file is damaged: its header would have {} bytes, and the limit is {}",
                       preamble.header_bytes, kMaxCheckpointHeaderBytes));
    }
    return preamble;
  }

  void read_header() {
    const Preamble preamble = read_preamble();
    const std::uint64_t end = sizeof preamble + preamble.header_bytes;
    data_start_ = aligned(end);
    check_reaches(data_start_);
    std::string json(preamble.header_bytes, '\0');
    read(std::as_writable_bytes(std::span(json)));
    const bool is_sound = header_checksum(preamble, json) == preamble.header_checksum;
    if (preamble.format > kCheckpointFormat) {
      // Every version keeps the preamble, so the checksum tells a newer file from a changed byte.
      const std::string cause = fmt::format(
          "the file has format version {}, but this release reads up to version {}; it needs a "
          "newer covey",
          preamble.format, kCheckpointFormat);
      if (is_sound) refuse(cause);
      fail(cause + ", or is damaged");
    }
    if (!is_sound) fail("the file is damaged: the header does not match its checksum");
    read_padding(end, "the header");
    header_ = decode_header(json, file_.string());
    header_.checkpoint.format = static_cast<int>(preamble.format);
  }

  /// The tensors must tile the data. Then every byte is checked, and they fit in the file's size.
  void check_layout() const {
    std::uint64_t end = data_start_;
    const auto follow = [&](const std::vector<TensorEntry>& entries) {
      for (const TensorEntry& entry : entries) {
        if (entry.offset != end - data_start_) {
          fail(fmt::format("the header is faulty: tensor {} is at offset {}, expected {}",
                           excerpt(entry.name), entry.offset, end - data_start_));
        }
        end += aligned(entry.bytes);
        check_reaches(end);
      }
    };
    for (const MemberEntries& entries : header_.index) {
      follow(entries.tensors);
      follow(entries.state);
    }
    if (end < size_)
      fail(fmt::format("the file is damaged: it has {} bytes, expected {}", size_, end));
  }

  Array read_tensor(const TensorEntry& entry, std::string_view name) const {
    if (entry.dtype != kFloat32) {
      refuse(fmt::format("{} has dtype {}, but this release reads only \"{}\"; use a newer covey",
                         name, excerpt(entry.dtype), kFloat32));
    }
    if (float_bytes(entry.shape) != entry.bytes) {
      fail(fmt::format("the header is faulty: {} has shape {} but {} bytes", name,
                       covey::to_string(entry.shape), entry.bytes));
    }
    if (lseek(descriptor_.number(), static_cast<off_t>(data_start_ + entry.offset), SEEK_SET) < 0) {
      throw_file_error(file_, "read", errno);
    }
    Array array{.shape = entry.shape, .values = std::vector<float>(entry.bytes / sizeof(float))};
    const auto bytes = std::as_writable_bytes(std::span(array.values));
    read(bytes);
    if (checksum(bytes) != entry.checksum) {
      fail(fmt::format("the file is damaged: {} does not match its checksum", name));
    }
    read_padding(entry.bytes, name);
    return array;
  }

  void read_padding(std::uint64_t size, std::string_view after) const {
    std::array<std::byte, kAlignment> padding{};
    read(std::span(padding).first(padding_after(size).size()));
    if (padding != kZeros) {
      fail(fmt::format("the file is damaged: the padding after {} is not zero", after));
    }
  }

  void read(std::span<std::byte> bytes) const {
    if (read_bytes(descriptor_, bytes, file_) != bytes.size()) {
      fail("the file was truncated while it was being read");
    }
  }

  void check_reaches(std::uint64_t end) const {
    if (end <= size_) return;
    fail(fmt::format("the file is truncated or damaged: it has {} bytes, expected at least {}",
                     size_, end));
  }

  fs::path file_;
  Descriptor descriptor_;
  std::uint64_t size_ = 0;
  std::uint64_t data_start_ = 0;
  CheckpointHeader header_;
};

std::string member_names(const std::vector<StoredMember>& members) {
  constexpr std::size_t kShown = 6;
  std::vector<std::string> names;
  for (const StoredMember& member : std::span(members).first(std::min(members.size(), kShown))) {
    names.push_back(excerpt(member.id));
  }
  if (members.size() > kShown) names.push_back(fmt::format("{} more", members.size() - kShown));
  return listing(names, "and");
}

Checkpoint read_whole(const CheckpointFile& input) {
  Checkpoint checkpoint = input.description();
  for (std::size_t i = 0; i < checkpoint.members.size(); ++i)
    checkpoint.members[i] = input.read_member(i);
  return checkpoint;
}

Checkpoint read_one(const CheckpointFile& input, std::string_view member) {
  Checkpoint checkpoint = input.description();
  std::vector<StoredMember>& members = checkpoint.members;
  const auto found = std::ranges::find(members, member, &StoredMember::id);
  if (found == members.end()) {
    input.refuse(fmt::format("there is no member {}; the file holds {}", excerpt(member),
                             member_names(members)));
  }
  members[0] = input.read_member(static_cast<std::size_t>(found - members.begin()));
  members.resize(1);
  return checkpoint;
}

}  // namespace

std::string_view to_string(CheckpointKind kind) {
  constexpr std::array<std::string_view, 3> kNames{"model", "ensemble", "members"};
  return kNames.at(static_cast<std::size_t>(kind));
}

bool is_checkpoint(const fs::path& file) {
  if (file.extension() == ".covey") return true;
  std::error_code error;
  if (!fs::is_regular_file(file, error)) return false;
  std::array<char, kMagic.size()> first{};
  read_bytes(open_for_reading(file), std::as_writable_bytes(std::span(first)), file);
  return first == kMagic;
}

void write_checkpoint(const fs::path& file, const Checkpoint& checkpoint,
                      const fs::path& previous) {
  if (checkpoint.members.empty()) {
    throw Error(fmt::format("{}: cannot write a checkpoint without members", file.string()));
  }
  const std::string json = encode_header(checkpoint, lay_out(checkpoint, file));
  if (json.size() > kMaxCheckpointHeaderBytes) {
    throw Error(fmt::format("{}: cannot write a header of {} bytes, since the limit is {}",
                            file.string(), json.size(), kMaxCheckpointHeaderBytes));
  }
  Preamble preamble{.magic = kMagic,
                    .format = static_cast<std::uint32_t>(checkpoint.format),
                    .header_bytes = static_cast<std::uint32_t>(json.size())};
  preamble.header_checksum = header_checksum(preamble, json);

  AtomicFile output(file);
  output.write(std::as_bytes(std::span(&preamble, 1)));
  output.write(json);
  output.write(padding_after(sizeof preamble + json.size()));
  for (const StoredMember& member : checkpoint.members) {
    for (const Tensors* tensors : {&member.tensors, &member.state}) {
      for (const auto& [name, array] : *tensors) {
        const auto bytes = std::as_bytes(std::span(array.values));
        output.write(bytes);
        output.write(padding_after(bytes.size()));
      }
    }
  }
  output.commit(previous);
}

Checkpoint read_checkpoint(const fs::path& file, std::string_view member) {
  const CheckpointFile input(file);
  Checkpoint checkpoint = member.empty() ? read_whole(input) : read_one(input, member);
  std::erase_if(checkpoint.members, [](const StoredMember& each) {
    return each.tensors.empty() && !each.progress.empty();
  });
  if (checkpoint.members.empty()) {
    input.refuse(fmt::format(
        "it holds no weights{}; a member has none before its first validation, or if it diverged",
        member.empty() ? "" : fmt::format(" of {}", member)));
  }
  for (StoredMember& each : checkpoint.members) {
    each.progress.clear();
    each.state.clear();
  }
  return checkpoint;
}

Checkpoint read_progress(const fs::path& file) { return read_whole(CheckpointFile(file)); }

Checkpoint read_description(const fs::path& file) { return CheckpointFile(file).description(); }

}  // namespace covey::io
