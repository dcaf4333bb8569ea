// The schedule of the epsilon-greedy sender against the Bayesian receiver: one thread for each run.
// source.rs prepends the constants, the structs and every floating-point formula.
//
// Each row's greedy value is kept in shared memory beside an upper bound on the other values, and
// the row in global memory is searched only when that bound exceeds the greedy value. A thread
// advances in bursts of up to BURST_LENGTH periods, whose loads from global memory overlap. It ends
// a burst early to search, so the threads of a warp search together and drift apart in time.

constexpr u32 BURST_LENGTH = 8;
constexpr u64 NOT_STARTED = ~0ull;

struct alignas(16) ValuePair { double first, second; };

extern __shared__ double shared_memory[];

__device__ inline double get_infinity() { return __longlong_as_double(0x7FF0000000000000ll); }

// Output number `offset` of the SplitMix64 stream that starts at `counter`.
__device__ inline u64 draw_bits(u64 counter, u64 offset) {
    u64 bits = counter + (offset + 1) * COUNTER_INCREMENT;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ull;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBull;
    return bits ^ (bits >> 31);
}

// (low + 1) / 2^32, exactly.
__device__ inline double to_uniform(u32 low) {
    return __longlong_as_double((u64)low << 20 | 0x3FF0000000000000ull) - (1.0 - MIN_EPSILON);
}

// One thread's array in shared memory. The threads are interleaved to avoid bank conflicts.
template <typename T> struct SharedArray {
    T* first;
    __device__ T& operator[](u32 index) const { return first[index * BLOCK_SIZE]; }
};

struct Run {
    Cell cell;
    RunState state;
    const StateParameters* states;
    const double* message_values;
    // While the kernel runs, the cell of each greedy message holds -infinity.
    double* table;
    // By state.
    SharedArray<double> greedy_values, other_bounds;
    SharedArray<u8> policy;
    // By message.
    SharedArray<double> pool_masses, pool_deviations;
    SharedArray<u8> pool_sizes;

    __device__ void load_policy(const u8* saved_policy) {
        double* floats = shared_memory + threadIdx.x;
        greedy_values = {floats};
        other_bounds = {floats + STATE_COUNT * BLOCK_SIZE};
        pool_masses = {floats + 2 * STATE_COUNT * BLOCK_SIZE};
        pool_deviations = {floats + (2 * STATE_COUNT + MESSAGE_COUNT) * BLOCK_SIZE};
        policy = {(u8*)(shared_memory + 2 * (STATE_COUNT + MESSAGE_COUNT) * BLOCK_SIZE) + threadIdx.x};
        pool_sizes = {&policy[STATE_COUNT]};
        for (u32 message = 0; message < MESSAGE_COUNT; message++) {
            pool_masses[message] = pool_deviations[message] = pool_sizes[message] = 0;
        }
        for (u32 row = 0; row < STATE_COUNT; row++) {
            make_greedy(row, saved_policy[row], table[row * ROW_STRIDE + saved_policy[row]]);
            other_bounds[row] = get_infinity();
        }
    }

    __device__ void save_policy(u8* saved_policy) const {
        for (u32 row = 0; row < STATE_COUNT; row++) {
            saved_policy[row] = policy[row];
            table[row * ROW_STRIDE + policy[row]] = greedy_values[row];
        }
    }

    // Adds state `row` to the pool of `message`, whose value is `value`.
    __device__ void make_greedy(u32 row, u32 message, double value) {
        policy[row] = message;
        greedy_values[row] = value;
        table[row * ROW_STRIDE + message] = -get_infinity();
        pool_masses[message] += states[row].mass;
        pool_deviations[message] += states[row].deviation;
        pool_sizes[message] += states[row].is_possible;
    }

    __device__ u32 sample_state(u32 high) const {
        if (cell.has_uniform_prior) return __umulhi(high, STATE_COUNT);
        u32 row = 0;
        for (u32 step = 64; step > 0; step /= 2) {
            if (row + step < STATE_COUNT && high >= states[row + step - 1].threshold) row += step;
        }
        return row;
    }

    __device__ double get_action(u32 message, double noise) const {
        return compute_action(cell, noise, pool_masses[message], pool_deviations[message]);
    }

    __device__ double get_lying_cost(u32 row, u32 message) const {
        if (cell.lying_cost == 0.0) return 0.0;
        return compute_lying_cost(cell, message_values[message], states[row].value);
    }

    // Starts the decay if it is due at `period`. Returns the next period at which it may be due.
    __device__ u64 start_decay_if_due(u64 period) {
        if (!cell.has_decay || state.decay_start != NOT_STARTED) return NOT_STARTED;
        u64 start = cell.decays_from_convergence ? state.last_change + cell.convergence_window : 0;
        if (start < cell.earliest_decay_start) start = cell.earliest_decay_start;
        if (start > period) return start;
        state.decay_start = start;
        return NOT_STARTED;
    }

    // Simulates up to `length` periods from `period` on, and advances it. Returns the state whose
    // row needs a search, or STATE_COUNT.
    __device__ u32 run_burst(u64& period, u32 length) {
        u32 rows[BURST_LENGTH], trials[BURST_LENGTH], trial_mask = 0;
        double uniforms[BURST_LENGTH], trial_values[BURST_LENGTH], ideal_actions[BURST_LENGTH];
#pragma unroll
        for (u32 step = 0; step < BURST_LENGTH; step++) {
            const u64 bits = draw_bits(state.period_counter, period + step);
            const u32 high = bits >> 32, low = bits;
            rows[step] = sample_state(high);
            trials[step] = __umulhi((high ^ low) * EXPLORATION_HASH, MESSAGE_COUNT);
            uniforms[step] = to_uniform(low);
            ideal_actions[step] = states[rows[step]].ideal_action;
            trial_values[step] = 0.0;
            // The noise never rises, so this loads every value that the burst can explore.
            if (uniforms[step] <= state.noise) {
                const u32 index = rows[step] * ROW_STRIDE + trials[step];
                const u32 bit = 1u << ((rows[step] * 5 + trials[step]) % 32);
                trial_values[step] = table[index];
                // An earlier period of the burst may overwrite the value that was just loaded.
                if (trial_mask & bit && step < length) length = step;
                trial_mask |= bit;
            }
        }
        const double factor = state.decay_start == NOT_STARTED ? 1.0 : cell.decay_factor;
        u32 stale_row = STATE_COUNT, completed = 0;
#pragma unroll
        for (u32 step = 0; step < BURST_LENGTH; step++) {
            if (step >= length) break;
            const u32 row = rows[step], greedy = policy[row];
            const bool explores = uniforms[step] <= state.noise && trials[step] != greedy;
            const u32 message = explores ? trials[step] : greedy;
            const double action = get_action(message, state.noise);
            const double reward =
                compute_gross_payoff(cell, action, ideal_actions[step]) - get_lying_cost(row, message);
            double greedy_value = greedy_values[row], other_bound = other_bounds[row];
            const double value = update_value(cell, explores ? trial_values[step] : greedy_value, reward);
            if (explores) {
                table[row * ROW_STRIDE + message] = value;
                if (value > other_bound) other_bounds[row] = other_bound = value;
            } else {
                greedy_values[row] = greedy_value = value;
            }
            if (cell.has_decay) state.noise = apply_decay(state.noise, factor);
            completed++;
            if (other_bound > greedy_value) {
                stale_row = row;
                break;
            }
        }
        period += completed;
        return stale_row;
    }

    // Selects uniformly among the cells of `row` that equal `maximum`.
    __device__ u32 break_tie(u32 row, double maximum, u64 period_count) const {
        const double* values = table + row * ROW_STRIDE;
        u64 count = 0;
        for (u32 message = 0; message < MESSAGE_COUNT; message++) count += values[message] == maximum;
        u64 rank = __umul64hi(draw_bits(state.tie_counter, period_count * STATE_COUNT + row), count);
        u32 message = 0;
        while (values[message] != maximum || rank-- > 0) message++;
        return message;
    }

    // Recomputes the greedy message of `row` after `period_count` periods.
    __device__ void update_greedy(u32 row, u64 period_count) {
        const ValuePair* pairs = (const ValuePair*)(table + row * ROW_STRIDE);
        double maximum = -get_infinity(), runner_up = maximum;
        u32 argmax = 0;
#pragma unroll
        for (u32 index = 0; index < (MESSAGE_COUNT + 1) / 2; index++) {
            const ValuePair pair = pairs[index];
            const bool is_second = pair.second > pair.first;
            const double larger = is_second ? pair.second : pair.first;
            const double smaller = is_second ? pair.first : pair.second;
            const bool is_maximum = larger > maximum;
            const double displaced = is_maximum ? maximum : larger;
            const double candidate = is_maximum ? smaller : runner_up;
            runner_up = displaced > candidate ? displaced : candidate;
            maximum = is_maximum ? larger : maximum;
            argmax = is_maximum ? 2 * index + is_second : argmax;
        }
        const double greedy_value = greedy_values[row];
        other_bounds[row] = maximum;
        if (!(maximum > greedy_value)) return;

        if (runner_up == maximum && cell.has_random_ties) argmax = break_tie(row, maximum, period_count);
        const u32 previous = policy[row];
        other_bounds[row] = runner_up > greedy_value ? runner_up : greedy_value;
        table[row * ROW_STRIDE + previous] = greedy_value;
        pool_masses[previous] -= states[row].mass;
        pool_deviations[previous] -= states[row].deviation;
        pool_sizes[previous] -= states[row].is_possible;
        make_greedy(row, argmax, maximum);
        // A singleton that moves to an unused message leaves the partition unchanged.
        if (states[row].is_possible && pool_sizes[previous] + pool_sizes[argmax] > 1) {
            state.last_change = period_count;
            state.change_count++;
        }
    }

    struct ActionRange { double lower, upper; };

    __device__ ActionRange get_action_range(u32 message) const {
        const double current = get_action(message, state.noise);
        if (!cell.has_decay) return {current, current};
        const bool is_exact = pool_deviations[message] == 0.0 || state.noise < MAX_EXACT_NOISE;
        const double limit = get_action(message, 0.0), slack = is_exact ? 0.0 : cell.action_rounding_error;
        return {compute_lower_action(current, limit, slack), compute_upper_action(current, limit, slack)};
    }

    // The test of simulation/proof.rs, which the host repeats for every run that passes it here.
    __device__ bool is_partition_final() const {
        const bool is_frozen = cell.has_decay && state.noise < MIN_EPSILON;
        for (u32 row = 0; row < STATE_COUNT; row++) {
            if (!states[row].is_possible) continue;
            const u32 greedy = policy[row];
            const double ideal = states[row].ideal_action;
            const ActionRange greedy_actions = get_action_range(greedy);
            const double lower_bound = compute_lower_bound(
                cell, greedy_values[row], greedy_actions.lower, greedy_actions.upper, ideal,
                get_lying_cost(row, greedy));
            for (u32 message = 0; message < MESSAGE_COUNT; message++) {
                if (message == greedy) continue;
                const ActionRange actions = get_action_range(message);
                const double value = table[row * ROW_STRIDE + message];
                const double upper_bound = is_frozen ? value : compute_upper_bound(
                    cell, value, actions.lower, actions.upper, ideal, get_lying_cost(row, message));
                const bool is_relabelling = cell.lying_cost == 0.0 && pool_sizes[greedy] == 1
                    && pool_sizes[message] == 0 && actions.lower == greedy_actions.lower
                    && actions.upper == greedy_actions.upper;
                if (!(upper_bound <= lower_bound || is_relabelling)) return false;
            }
        }
        return true;
    }
};

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) run_periods(
    const Cell* __restrict__ cells, const StateParameters* __restrict__ states,
    const double* __restrict__ message_values, RunState* runs, u8* policies, double* tables,
    u32 run_count, u64 period, u64 end, u32 tries_proof) {
    const u64 index = blockIdx.x * BLOCK_SIZE + threadIdx.x;
    const u32 warp_mask = __ballot_sync(~0u >> (32 - BLOCK_SIZE), index < run_count);
    if (index >= run_count) return;

    Run run;
    run.state = runs[index];
    run.cell = cells[run.state.cell];
    run.states = states + (u64)run.state.cell * STATE_COUNT;
    run.message_values = message_values + (u64)run.state.cell * MESSAGE_COUNT;
    run.table = tables + index * STATE_COUNT * ROW_STRIDE;
    run.load_policy(policies + index * STATE_COUNT);

    while (__any_sync(warp_mask, period < end)) {
        u32 stale_row = STATE_COUNT;
        if (period < end) {
            const u64 decay_start = run.start_decay_if_due(period);
            const u64 remaining = (decay_start < end ? decay_start : end) - period;
            stale_row = run.run_burst(period, remaining < BURST_LENGTH ? remaining : BURST_LENGTH);
        }
        __syncwarp(warp_mask);
        if (stale_row < STATE_COUNT) run.update_greedy(stale_row, period);
    }

    run.state.may_be_final = !tries_proof || run.is_partition_final();
    run.save_policy(policies + index * STATE_COUNT);
    runs[index] = run.state;
}
