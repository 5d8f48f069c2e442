// Pairing images by name.
#include "engine/tasks/pairs.h"

#include <unordered_map>

#include "engine/ops/ops.h"

namespace covey::engine {
namespace {

constexpr Index kSeveral = -1;

std::string_view without_extension(std::string_view name) {
  const std::size_t dot = name.find_last_of("./");
  return dot != std::string_view::npos && name[dot] == '.' ? name.substr(0, dot) : name;
}

std::string_view bare_stem(std::string_view name) {
  return without_extension(name.substr(name.rfind('/') + 1));
}

/// Rows by a part of their names.
class NameIndex {
 public:
  using Part = std::string_view (*)(std::string_view);

  NameIndex(const std::vector<std::string>& names, Part part) : names_(names), part_(part) {}

  /// A row, kSeveral, or nothing.
  std::optional<Index> find(std::string_view name) {
    for (Index row = rows_.empty() ? 0 : std::ssize(names_); row < std::ssize(names_); ++row) {
      const auto [place, is_new] = rows_.emplace(part_(names_[row]), row);
      if (!is_new) place->second = kSeveral;
    }
    const auto found = rows_.find(part_(name));
    return found == rows_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  const std::vector<std::string>& names_;
  Part part_;
  std::unordered_map<std::string_view, Index> rows_;  ///< Filled at the first search.
};

}  // namespace

void pair_images(Dataset::Data& noisy, const Dataset::Data& clean) {
  const auto& own = std::get<ImageRows>(noisy.inputs);
  const auto& all = std::get<ImageRows>(clean.inputs);
  const bool by_name = !noisy.names.empty() && !clean.names.empty();
  require(by_name || own.ranges.size() == all.ranges.size(),
          "{} has {} images, but data.targets has {}; arrays are paired in order", noisy.source,
          own.ranges.size(), all.ranges.size());

  NameIndex by_path(clean.names, without_extension);
  NameIndex by_stem(clean.names, bare_stem);
  ImageRows partners{.bytes = all.bytes};
  for (Index row = 0; row < std::ssize(own.ranges); ++row) {
    const std::string name = by_name ? noisy.names[row] : std::to_string(row + 1);
    std::optional<Index> partner = by_name ? by_path.find(name) : row;
    if (!partner) partner = by_stem.find(name);
    if (!partner) {
      throw InputError(fmt::format(
          "{}: {} has no image of the same name in data.targets ({}, whose first is {})",
          noisy.source, name, clean.source, clean.names.front()));
    }
    require(*partner != kSeveral,
            "{}: several images in data.targets are named like {}; to give each split its own, "
            "name one folder that holds train/ and test/",
            noisy.source, name);
    const kernels::ImageRange& a = own.ranges[row];
    const kernels::ImageRange& b = all.ranges[*partner];
    require(a.lines == b.lines && a.positions == b.positions,
            "{}: image {} is {}x{}, but its partner in data.targets is {}x{}", noisy.source, name,
            a.lines, a.positions, b.lines, b.positions);
    partners.ranges.push_back(b);
    partners.fingerprints.push_back(all.fingerprints[*partner]);
  }
  noisy.clean = std::move(partners);
  noisy.scan_seconds += clean.scan_seconds;
  noisy.decode_seconds += clean.decode_seconds;
}

}  // namespace covey::engine
