#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

namespace voxaug {

/// Draws what `numpy.random.RandomState` draws from the same seed. Safe to share between threads.
class Random {
 public:
  using Words = std::function<std::uint32_t()>;

  /// The Mersenne Twister as NumPy lays it out. `std::mt19937` gives the same words, but keeps
  /// its state in a form that differs between standard libraries.
  struct State {
    static constexpr int kWords = 624;
    std::array<std::uint32_t, kWords> key{};
    int position = kWords;
    /// Normal deviates are generated in pairs, and this is the unused second.
    std::optional<double> spare_normal;
  };

  /// Seeded from the system's entropy.
  Random();
  explicit Random(std::uint32_t seed) { this->seed(seed); }

  void seed(std::uint32_t seed);
  /// Shortens the first draws from these seeds on this thread, and changes no result. Each begins
  /// with 397 multiplications that wait for each other, and this runs them side by side.
  static void foresee(std::span<const std::uint32_t> seeds);
  State state() const;
  void set_state(const State& state);

  /// Takes its random words from `words` until the next `seed`, to share a generator such as
  /// NumPy's.
  void draw_from(Words words);
  bool is_borrowed() const;

  /// While recording, it saves the words that are drawn. While replaying, it gives those words
  /// again, without advancing the generator.
  enum class Tape : std::uint8_t { kOff, kRecording, kReplaying };
  void set_tape(Tape mode);

  /// `rewind` takes back the draws since the last `mark` or seeding, unless they were borrowed.
  void mark();
  void rewind();

  std::uint32_t word();
  /// In [0, 1).
  double real();
  /// Not inline, because a user's flags could fuse its multiplication and addition.
  double uniform(double low, double high);
  /// The same for each of `values`.
  void fill_uniform(std::span<float> values, double low, double high);
  /// In [0, count).
  std::int64_t below(std::int64_t count);
  /// From `low` to `high`, both included.
  std::int64_t between(std::int64_t low, std::int64_t high) { return low + below(high - low + 1); }
  double normal();
  /// From the beta distribution whose two parameters are `alpha`.
  double beta(double alpha);
  void shuffle(std::span<int> values);
  /// The numbers below `count`, shuffled.
  std::vector<int> permutation(std::size_t count);
  /// An index into `weights`, with a probability proportional to its weight.
  int choose(std::span<const double> weights);

 private:
  /// Seeds and twists only as many words as are drawn. A loader seeds each generator for each
  /// sample, and most then give one number or none.
  struct Twister {
    State state;
    bool is_seeded = true;
    int twisted = State::kWords;

    std::uint32_t next();
    /// Seeds the words that twisting word `i` reads.
    void seed_for_twist(int i);
    void twist_up_to(int end);
  };

  /// Words are overwritten only when the position wraps, so only then is a copy needed.
  struct Mark {
    int position = State::kWords;
    std::optional<double> spare_normal;
    bool has_wrapped = false;
  };

  /// For a `shape` above 1.
  double gamma(double shape);

  /// Calls `use(next)`, where `next()` is `word()` without a lock for each.
  template <class Use>
  void draw_many(Use use);

  // These need the lock.
  std::uint32_t next_word();
  void set_mark();

  mutable std::mutex mutex_;
  Twister twister_;
  Mark mark_;
  Twister before_wrap_;
  std::shared_ptr<Words> borrowed_;
  Tape tape_mode_ = Tape::kOff;
  std::vector<std::uint32_t> tape_;
  std::optional<double> spare_before_tape_;
  std::size_t replayed_ = 0;
};

}  // namespace voxaug
