// An Arduino Uno as spc's detector: photodiode amplifier on A0, the DMD's trigger output on pin 2.
// docs/protocol.md specifies the messages. The AVR is little-endian and pads nothing, so structs match them.
#ifndef __AVR_ATmega328P__
#error "This firmware sets ATmega328P registers: it needs an Uno R3, not an R4."
#endif

#include "frames.h"
#include "integrator.h"

const uint32_t BAUD = 1000000;
const uint8_t VERSION = 1, READINGS_PER_FRAME = 16;
const uint16_t REQUESTS_AHEAD = 256;

enum Code : uint8_t { HELLO = 0x01, PIECE, POLL, WELCOME = 0x81, RECORDS, STATUS };
enum Operation : uint8_t { IDLE = 0x00, READ = 0x10, ARM };
enum State : uint8_t { FINE, UNKNOWN, FAILED, OUTRUN = 4 };
enum Ability : uint8_t { READS = 2, TRIGGERS = 4 };

struct Incoming {
  Code code;
  uint32_t number, token, position;  // A piece's offset, or the first reading that a poll wants again.
  union {
    uint16_t wanted;
    struct {
      Operation operation;
      uint32_t argument;
    };
  };
};
const uint8_t HELLO_SIZE = 6, PIECE_SIZE = 13, POLL_SIZE = 15;

struct Welcome {
  Code code = WELCOME;
  uint32_t number;
  uint8_t version = VERSION, abilities = READS | TRIGGERS;
  uint32_t height = 0, width = 0;
  uint16_t channels = 1, largestPiece = 64;
  uint32_t requestBuffer = 64, readingBuffer = integrator::RING;
  uint64_t fullScale = 0x408FF80000000000;  // 1023 as a 64-bit float, which the AVR lacks.
  float batchSeconds = 0, exposureSeconds = 160e-6;
  char name[12] = {'A', 'r', 'd', 'u', 'i', 'n', 'o', ' ', 'U', 'n', 'o'};
};

struct Records {
  Code code;
  uint32_t number, first;
  integrator::Tally tallies[READINGS_PER_FRAME];
};

const char REFUSAL[] = "The Uno only reads on request, or for up to 65534 pulses.";
struct Status {
  Code code;
  uint32_t number, token, received, sent, taken;
  State state;
  char error[sizeof REFUSAL];
};

frames::Receiver receiver;
bool greeted;
uint32_t session;

struct Request {
  uint32_t number, received, openedAt, microseconds;
  uint16_t sent;
  State state;
} request;

void beginRequest(uint32_t number) {
  request = Request();
  request.number = number;
  integrator::restart(0, false);
}

void sendReadings(uint16_t first, uint16_t count) {
  Records records;
  records.code = RECORDS, records.number = request.number, records.first = first;
  if (integrator::copy(records.tallies, first, count)) {
    frames::send(&records, offsetof(Records, tallies) + count * sizeof(integrator::Tally));
  } else {
    request.state = OUTRUN;
  }
}

// Full frames spare the line. `hurry` sends a short one rather than wait.
void sendFresh(bool hurry) {
  uint16_t stored = integrator::stored(), count = min(stored - request.sent, READINGS_PER_FRAME);
  bool due = hurry || count == READINGS_PER_FRAME || stored == integrator::wanted;
  if (count && due && request.state == FINE) {
    sendReadings(request.sent, count);
    request.sent += count;
  }
}

void sendStatus(const Incoming &question, State state) {
  Status status = {STATUS, question.number, question.token, 0, 0, 0, state};
  if (state != UNKNOWN) {
    status.received = request.received, status.sent = request.sent, status.taken = integrator::taken();
  }
  strcpy(status.error, state == FAILED ? REFUSAL : "");
  frames::send(&status, offsetof(Status, error) + strlen(status.error));
}

void onHello(uint32_t number) {
  if (!greeted || number != session) beginRequest(number);
  greeted = true, session = number;
  Welcome welcome;
  welcome.number = number;
  frames::send(&welcome, sizeof welcome);
}

void onPiece(const Incoming &piece, uint8_t size) {
  if (piece.position != request.received || !size || request.state != FINE) return;
  if (request.received || piece.operation == IDLE) {
    // Padding, or nothing to do.
  } else if (size == 5 && piece.operation == ARM && piece.argument < 0xFFFF) {
    integrator::restart(piece.argument, true);
  } else if (size == 5 && piece.operation == READ && piece.argument) {
    integrator::restart(1, false);
    ATOMIC_BLOCK(ATOMIC_RESTORESTATE) integrator::open();
    request.openedAt = micros(), request.microseconds = piece.argument;
  } else {
    request.state = FAILED;
    return;
  }
  request.received += size;
}

void onPoll(const Incoming &poll) {
  if (poll.wanted && poll.position < request.sent) {
    uint16_t count = min(poll.wanted, request.sent - poll.position);
    sendReadings(poll.position, min(count, READINGS_PER_FRAME));
  } else {
    sendFresh(true);
  }
}

void onPacket(const Incoming &message, uint8_t size) {
  if (message.code == HELLO && size >= HELLO_SIZE) return onHello(message.number);
  bool isPiece = message.code == PIECE && size >= PIECE_SIZE;
  if (!isPiece && !(message.code == POLL && size >= POLL_SIZE)) return;
  if (!greeted || message.number - request.number >= REQUESTS_AHEAD) return sendStatus(message, UNKNOWN);
  if (message.number != request.number) beginRequest(message.number);
  isPiece ? onPiece(message, size - PIECE_SIZE) : onPoll(message);
  sendStatus(message, request.state);
}

void setup() {
  Serial.begin(BAUD);
  integrator::begin();
}

void loop() {
  if (Serial.available()) {
    uint8_t size = receiver.feed(Serial.read());
    if (size) onPacket(*reinterpret_cast<Incoming *>(receiver.packet), size);
    // Catch up with the host before a frame holds the loop for longer than the input buffer lasts.
    else if (Serial.available()) return;
  }
  if (request.microseconds && micros() - request.openedAt >= request.microseconds) {
    ATOMIC_BLOCK(ATOMIC_RESTORESTATE) integrator::close();
    request.microseconds = 0;
  }
  sendFresh(false);
}
