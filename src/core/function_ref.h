#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

namespace modelkeep {

template <class Signature>
class FunctionRef;

/// A reference to a callable, for use as a parameter. Unlike std::function it neither copies the callable nor
/// allocates, so it must not be kept after the call that it was passed to.
template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <std::invocable<Arguments...> Callable>
    requires(!std::same_as<Callable, FunctionRef>)
  FunctionRef(const Callable& callable)
      : callable_(&callable), call_([](const void* target, Arguments... arguments) -> Result {
          return (*static_cast<const Callable*>(target))(std::forward<Arguments>(arguments)...);
        }) {}

  Result operator()(Arguments... arguments) const {
    return call_(callable_, std::forward<Arguments>(arguments)...);
  }

 private:
  const void* callable_;
  Result (*call_)(const void*, Arguments...);
};

}  // namespace modelkeep
