// The library's Storage, answered by the functions of python/modelkeep/_storage.py. The library calls it
// without the GIL and from any thread, so each method takes the GIL for itself.

#include "modelkeep/storage.h"

#include <algorithm>
#include <utility>

#include "bindings.h"
#include "gil.h"
#include "modelkeep/error.h"
#include "text.h"

namespace modelkeep::python {
namespace {

class HeldGil {
 public:
  HeldGil() : state_(may_switch_threads(PyGILState_Ensure)) {}
  HeldGil(const HeldGil&) = delete;
  HeldGil& operator=(const HeldGil&) = delete;
  ~HeldGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

/// Calls `_storage.attempt`, which turns a failure into an error number and a text. Anything that it still
/// raises, such as KeyboardInterrupt, passes through the library to the caller. Needs the GIL.
template <class... Arguments>
nb::object attempt(const std::string& url, nb::handle function, const Arguments&... arguments) {
  const nb::object call = nb::module_::import_("modelkeep._storage").attr("attempt");
  const nb::tuple given = nb::make_tuple(function, arguments...);
  const nb::object outcome =
      nb::steal(may_switch_threads([&] { return PyObject_CallObject(call.ptr(), given.ptr()); }));
  if (!outcome.is_valid()) throw nb::python_error();
  const int number = nb::cast<int>(outcome[0]);
  if (number == 0) return outcome[1];
  throw IoError(from_str(nb::str(outcome[1])), {number, std::generic_category()}, url);
}

/// Calls the function or class of this name with the URL.
nb::object attempt_on_url(const char* name, const std::string& url) {
  return attempt(url, nb::module_::import_("modelkeep._storage").attr(name), nb::bytes(url.c_str()));
}

/// A Python object that may be let go of without the GIL. It is closed then.
class RemoteHandle {
 public:
  RemoteHandle(const char* type, std::string url) : url_(std::move(url)) {
    const HeldGil gil;
    object_ = attempt_on_url(type, url_).release();
  }
  RemoteHandle(const RemoteHandle&) = delete;
  RemoteHandle& operator=(const RemoteHandle&) = delete;
  ~RemoteHandle() {
    if (is_shutting_down()) return;
    const HeldGil gil;
    PyObject* result =
        may_switch_threads([&] { return PyObject_CallMethod(object_.ptr(), "close", nullptr); });
    if (result == nullptr) PyErr_WriteUnraisable(object_.ptr());
    Py_XDECREF(result);
    object_.dec_ref();
  }

  /// Needs the GIL.
  template <class... Arguments>
  nb::object call(const char* method, const Arguments&... arguments) const {
    return attempt(url_, object_.attr(method), arguments...);
  }

 private:
  std::string url_;
  nb::handle object_;
};

class FsspecFile final : public Storage::File {
 public:
  explicit FsspecFile(const std::string& url) : file_("File", url) {}

  [[nodiscard]] std::uint64_t size() const override {
    const HeldGil gil;
    return nb::cast<std::uint64_t>(file_.call("size"));
  }

  bool read(std::uint64_t offset, std::span<std::byte> out) override {
    const HeldGil gil;
    const nb::object parts = file_.call("read", offset, out.size());
    if (parts.is_none()) return false;
    for (const nb::handle part : parts) {
      const auto bytes = nb::cast<nb::bytes>(part);
      const std::size_t count = std::min(bytes.size(), out.size());
      std::copy_n(static_cast<const std::byte*>(bytes.data()), count, out.begin());
      out = out.subspan(count);
    }
    return true;
  }

 private:
  RemoteHandle file_;
};

class FsspecUpload final : public Storage::Upload {
 public:
  explicit FsspecUpload(const std::string& url) : upload_("Upload", url) {}

  void write(std::span<const std::byte> bytes) override {
    const HeldGil gil;
    upload_.call("write", nb::bytes(bytes.data(), bytes.size()));
  }

  void commit() override {
    const HeldGil gil;
    upload_.call("commit");
  }

 private:
  RemoteHandle upload_;
};

class FsspecStorage final : public Storage {
 public:
  std::unique_ptr<File> open(const std::string& url) override { return std::make_unique<FsspecFile>(url); }
  std::unique_ptr<Upload> create(const std::string& url) override {
    return std::make_unique<FsspecUpload>(url);
  }

  std::vector<std::string> list(const std::string& folder) override {
    const HeldGil gil;
    const nb::object found = attempt_on_url("names_in", folder);
    std::vector<std::string> names;
    for (const nb::handle name : found) names.emplace_back(nb::cast<nb::bytes>(name).c_str());
    return names;
  }

  void remove(const std::string& url) override {
    const HeldGil gil;
    attempt_on_url("remove", url);
  }
};

}  // namespace

void serve_urls() { set_storage(std::make_shared<FsspecStorage>()); }

}  // namespace modelkeep::python
