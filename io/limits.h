// The limits on what covey reads. Each lies well above real use, and docs/limits.md states them.
#pragma once

#include <cstdint>

namespace covey::io {

constexpr std::int64_t kMebibyte = std::int64_t{1} << 20;
constexpr std::int64_t kGibibyte = std::int64_t{1} << 30;

/// Of a line of text, which may be a human chromosome, and of the cells in a table's row.
constexpr std::int64_t kMaxLineBytes = 256 * kMebibyte;
constexpr std::int64_t kMaxCells = 1'000'000;

/// Gzipped text is streamed and has no size to check beforehand. It may be of any size, but gives
/// at most kFreelyUnpackedBytes in a row while it has grown more than kMaxUnpackRatio times.
constexpr std::int64_t kFreelyUnpackedBytes = 64 * kMebibyte;
constexpr std::int64_t kMaxUnpackRatio = 100;

/// Of the label files that are parsed whole, and of a YAML file's anchors, aliases and tags.
constexpr std::int64_t kMaxXmlBytes = 16 * kMebibyte;
constexpr std::int64_t kMaxYamlBytes = 2 * kMebibyte;
constexpr std::int64_t kMaxYamlReferences = 1000;
/// Of a name in COCO's JSON or in YAML, which many boxes or aliases may repeat.
constexpr std::int64_t kMaxNameBytes = 4096;

/// Of one array in a .npz or a .gz file, by its header.
constexpr std::int64_t kMaxUnpackedArrayBytes = 256 * kGibibyte;
constexpr std::int64_t kMaxArchiveArrays = 1000;

/// Of the windows that one file of peaks asks of a genome.
constexpr std::int64_t kMaxPeakBases = 4 * kGibibyte;

/// Of one image: its samples, which is kMaxPixels (image.h) of four floats each, and its file.
constexpr std::int64_t kMaxImageBytes = 4 * kGibibyte;
constexpr std::int64_t kMaxImageFileBytes = 2 * kMaxImageBytes;
constexpr int kMaxJpegScans = 500;

constexpr std::int64_t kMaxNumpyHeaderBytes = 32'768;
constexpr std::int64_t kMaxSafetensorsHeaderBytes = 16 * kMebibyte;
constexpr std::int64_t kMaxCheckpointHeaderBytes = kGibibyte;
constexpr std::int64_t kMaxSpecBytes = 16 * kMebibyte;
constexpr std::int64_t kMaxKeyBytes = 1000;

/// Of lists, tables and elements within each other, in TOML, JSON, XML and YAML.
constexpr int kMaxNesting = 64;

/// Of one run: trials x folds x seeds, and the refits.
constexpr std::int64_t kMaxMembers = 1'000'000;

}  // namespace covey::io
