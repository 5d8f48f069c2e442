// Labels as their files give them, and the reader of each format.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/line_reader.h"
#include "io/sets/sets.h"

namespace covey::io {

/// Along the edges of pixels, as a Box is, but not yet checked against its picture.
struct GivenBox {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;
  std::string class_name{};
  bool difficult = false;
  bool crowd = false;
  std::int64_t line = 0;  ///< In its picture's `labels`, or 0 if that is not known.
};

struct LabelledPicture {
  std::filesystem::path file{};  ///< Empty if it is missing.
  std::string name{};
  std::string labels{};    ///< The file that labels or lists it.
  ImageSize stated{};      ///< The size that the labels give, or 0x0.
  bool fractions = false;  ///< Whether its boxes are in fractions of its sides, and not in pixels.
  std::vector<GivenBox> boxes{};
};

struct Labels {
  std::vector<LabelledPicture> pictures{};
  std::vector<std::string> classes{};  ///< If the labels list them.
  std::string format{};                ///< Such as "Pascal VOC".
  std::string part{};                  ///< The file or folder that was taken as the split, if any.
};

/// What the readers are asked. Without `set.targets`, they need give no boxes.
struct LabelQuery {
  SetRequest set{};
  std::vector<std::string> classes{};  ///< As in BoxRequest.
  Services services{};                 ///< Complete.

  /// The same for a file or folder that is one split already.
  LabelQuery whole() const {
    LabelQuery query = *this;
    query.set.split.clear();
    return query;
  }
};

/// Works out the format and the split of one of the user's paths, and reads it.
Labels find_labels(const std::filesystem::path& path, const LabelQuery& query);

struct VocFolders {
  std::filesystem::path annotations{};  ///< May be the same as `pictures`.
  std::filesystem::path pictures{};
};
/// The pictures that a file of ImageSets lists; or if `list` is empty, all that are annotated.
Labels read_voc(const VocFolders& folders, const std::filesystem::path& list,
                const LabelQuery& query);

bool resembles_coco(const std::filesystem::path& file);
Labels read_coco(const std::filesystem::path& file, const LabelQuery& query);
/// The same from the file's `text`, of which nothing has been read.
Labels read_coco(TextReader& text, const std::filesystem::path& file, const LabelQuery& query);

/// What YOLO's data.yaml says.
struct YoloSettings {
  std::filesystem::path file{};
  std::vector<std::string> classes{};
  bool has_keypoints = false;
  std::string root{};
  std::vector<std::string> train{};
  std::vector<std::string> valid{};
  std::vector<std::string> test{};

  bool has_splits() const { return !train.empty() || !valid.empty() || !test.empty(); }
};
YoloSettings read_yolo_settings(const std::filesystem::path& file);
/// Those of the folder's one YAML file that names classes, if it has one.
std::optional<YoloSettings> yolo_settings_in(const std::filesystem::path& folder);

/// A folder of pictures, or a list of them. Absent `settings` are looked for nearby.
Labels read_yolo(const std::filesystem::path& pictures, std::optional<YoloSettings> settings,
                 const LabelQuery& query);
/// The query's split, wherever the settings say that it is.
Labels read_yolo_split(const YoloSettings& settings, const LabelQuery& query);

bool resembles_box_table(const std::filesystem::path& file, const TableFormat& format);
Labels read_box_table(const std::filesystem::path& file, const LabelQuery& query);
/// The same from the file's `lines`, of which none has been read.
Labels read_box_table(LineReader& lines, const std::filesystem::path& file,
                      const LabelQuery& query);

}  // namespace covey::io
