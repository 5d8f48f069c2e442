// A box round an object in a picture.
#pragma once

namespace covey {

/// In the upright source image's own pixels, measured along their edges: the whole of a 640x480
/// picture is {0, 0, 640, 480}.
struct Box {
  float left = 0;
  float top = 0;
  float right = 0;
  float bottom = 0;
  int label = 0;    ///< Its class, as an index into the class names.
  float score = 1;  ///< A detector's confidence, from 0 to 1.

  float width() const { return right - left; }
  float height() const { return bottom - top; }
  bool operator==(const Box&) const = default;
};

}  // namespace covey
