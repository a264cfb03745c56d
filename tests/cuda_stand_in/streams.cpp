// The stand-in driver's streams and events. Work runs as late as the rules allow.
#include <utility>

#include "state.hpp"

using namespace stand_in;

struct CUstream_st : object {
  struct step {
    point after;
    operation work;
  };

  std::deque<step> pending;
  std::size_t done = 0;

  point end() { return {this, done + pending.size()}; }
};

struct CUevent_st : object {
  point recorded;
};

namespace {

bool is_reached(point at) {
  return at.stream == nullptr || at.stream->done >= at.count;
}

/// Runs one operation that `goal` waits for. A context that has failed skips its work.
void step_towards(point goal) {
  CUstream stream = goal.stream;
  while (!is_reached(stream->pending.front().after)) {
    stream = stream->pending.front().after.stream;
  }
  const operation work = std::move(stream->pending.front().work);
  stream->pending.pop_front();
  ++stream->done;
  CUctx_st& context = *stream->context;
  if (!work || context.sticky != CUDA_SUCCESS) return;
  context.sticky = std::exchange(context.next_fault, CUDA_SUCCESS);
  try {
    if (context.sticky == CUDA_SUCCESS) work();
  } catch (const refusal& fault) {
    context.sticky = fault.result;
  }
}

void run_to(point goal) {
  while (!is_reached(goal)) {
    step_towards(goal);
  }
}

void report(point at) {
  if (current()->sticky != CUDA_SUCCESS) throw refusal{current()->sticky};
  if (!is_reached(at)) throw refusal{CUDA_ERROR_NOT_READY};
}

}  // namespace

void stand_in::submit(CUstream stream, operation work) {
  own(stream).pending.push_back({{}, std::move(work)});
}

void stand_in::synchronize(CUstream stream) {
  run_to(own(stream).end());
  report({});
}

void stand_in::run_destroyed_streams() {
  for (const CUstream stream : std::exchange(state().destroyed_streams, {})) {
    run_to(stream->end());
  }
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return call("cuStreamCreate", [&] {
    require(flags == CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE,
            "the stream would wait for the application's null stream");
    *stream = make<CUstream_st>();
  });
}

CUresult cuStreamDestroy(CUstream stream) {
  return call("cuStreamDestroy", needs::context, [&] {
    release(stream);
    state().destroyed_streams.push_back(stream);
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return call("cuStreamSynchronize", needs::context, [&] { synchronize(stream); });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return call("cuStreamWaitEvent", [&] {
    require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags must be 0 outside a capture");
    require(event != nullptr && event->is_live, CUDA_ERROR_INVALID_HANDLE, "the event is gone");
    own(stream).pending.push_back({event->recorded, {}});
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return call("cuEventCreate", [&] {
    require(flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING), CUDA_ERROR_INVALID_VALUE,
            "the stand-in lacks these flags");
    *event = make<CUevent_st>();
  });
}

CUresult cuEventDestroy(CUevent event) {
  return call("cuEventDestroy", needs::context, [&] { release(event); });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return call("cuEventRecord", [&] { own(event).recorded = own(stream).end(); });
}

CUresult cuEventQuery(CUevent event) {
  return call("cuEventQuery", [&] {
    const point goal = own(event).recorded;
    if (!is_reached(goal) && !state().control.now.runs_only_when_awaited) step_towards(goal);
    report(goal);
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return call("cuEventSynchronize", [&] {
    run_to(own(event).recorded);
    report({});
  });
}
