// Hands a call to the reference kernel of its family.
#include "kernels/reference/reference.h"

#include "kernels/reference/batch.h"
#include "kernels/reference/conv.h"
#include "kernels/reference/cursor.h"
#include "kernels/reference/dense.h"
#include "kernels/reference/dropout.h"
#include "kernels/reference/elementwise.h"
#include "kernels/reference/image.h"
#include "kernels/reference/jitter.h"
#include "kernels/reference/layout.h"
#include "kernels/reference/loss.h"
#include "kernels/reference/norm.h"
#include "kernels/reference/optimizer.h"
#include "kernels/reference/pool.h"
#include "kernels/reference/region.h"
#include "kernels/reference/scan.h"
#include "kernels/reference/sequence.h"
#include "kernels/reference/window_pool.h"

namespace covey::kernels::reference {

template <class Real>
void run(const Call& call) {
  std::visit([](const auto& args) { compute<Real>(args); }, call);
}

template void run<float>(const Call& call);
template void run<double>(const Call& call);

}  // namespace covey::kernels::reference
