#pragma once

#include <csignal>
#include <initializer_list>

namespace modelkeep {

/// Holds back signals from the calling thread while it lives. A thread that is started meanwhile holds them
/// back for good, which is how the library's own threads leave every signal to the program's threads.
/// Faults such as SIGSEGV, and a profiler's SIGPROF, are about the thread that gets them and still arrive.
class SignalsBlocked {
 public:
  SignalsBlocked() noexcept {
    sigset_t blocked;
    ::sigfillset(&blocked);
    for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, SIGPROF})
      ::sigdelset(&blocked, own);
    ::pthread_sigmask(SIG_BLOCK, &blocked, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_ = {};
};

}  // namespace modelkeep
