// Turns the samples of a TIFF into gray or RGB, by what its tags say they mean.
#pragma once

#include "io/image/tiff_file.h"

namespace covey::io {

class TiffColours {
 public:
  /// Refuses a meaning that is not read, before any pixel is. `photometric` is that of the samples
  /// as libtiff will hand them over.
  TiffColours(const TiffFile& file, std::uint16_t photometric);

  /// `stored` has every sample of each pixel, widened to its type but not scaled.
  Image convert(Image stored) const;

 private:
  Image look_up(const Image& stored) const;

  std::uint16_t photometric_;
  int bits_;
  int colours_ = 0;  ///< How many of a pixel's samples make its colour.
  bool alpha_ = false;
  bool premultiplied_ = false;
  std::array<const std::uint16_t*, 3> palette_{};  ///< Red, green and blue, owned by the file.
};

}  // namespace covey::io
