// The private module behind the package. python/modelkeep/_native.pyi describes it.

#include "arrays.h"
#include "bindings.h"
#include "gil.h"

NB_MODULE(_native, module) {
  using namespace modelkeep::python;
  // User code may hold models until the process ends.
  nb::set_leak_warnings(false);
  import_numpy();
  translate_errors();
  wait_for_calls_at_exit();
  serve_urls();
  module.attr("version") = MODELKEEP_VERSION;
  bind_borrowed(module);
  bind_model(module);
  bind_tables(module);
  bind_files(module);
  bind_checks(module);
  bind_checkpoints(module);
  bind_esn(module);
  bind_fit(module);
  bind_sequential(module);
}
