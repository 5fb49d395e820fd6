import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.reactivex.rxjava3.core.BackpressureStrategy;
import io.reactivex.rxjava3.core.Notification;
import io.reactivex.rxjava3.core.Observable;
import io.reactivex.rxjava3.core.Single;
import io.reactivex.rxjava3.exceptions.CompositeException;
import io.reactivex.rxjava3.functions.Function;
import io.reactivex.rxjava3.subjects.PublishSubject;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/** One run of a program on RxJava. */
final class Interpreter {
    private static final int MODULUS = 1000;
    private static final int TIMED_OUT = 99;
    private static final int OPENED = 1000;

    final Clock clock = new Clock();
    final List<List<Node>> probes;

    private static final class Failure extends RuntimeException {
        final int code;

        Failure(int code) {
            this.code = code;
        }
    }

    Interpreter(int probeCount) {
        probes = Stream.<List<Node>>generate(ArrayList::new).limit(probeCount).toList();
    }

    void record(int probe, Object... fields) {
        probes.get(probe).add(new Node(Stream.concat(Stream.of(clock.millis()), Stream.of(fields)).toList()));
    }

    /** Records the start and the ending of each subscription. */
    Observable<Integer> watched(Observable<Integer> flow, int probe) {
        return Observable.defer(() -> {
            AtomicBoolean hasEnded = new AtomicBoolean();
            record(probe, "start");
            return flow.doOnComplete(() -> end(hasEnded, probe, "done"))
                    .doOnError(error -> end(hasEnded, probe, "fail", code(error)))
                    .doOnDispose(() -> end(hasEnded, probe, "cancel"));
        });
    }

    private void end(AtomicBoolean hasEnded, int probe, Object... ending) {
        if (!hasEnded.getAndSet(true)) {
            record(probe, ending);
        }
    }

    Observable<Integer> build(Node flow, int x) {
        List<Node> nodes = flow.nodes();
        Observable<Integer> built = source(nodes.get(0), x);
        for (Node node : nodes.subList(1, nodes.size())) {
            built = stage(built, node, x);
        }
        return built;
    }

    private Observable<Integer> source(Node node, int x) {
        return switch (node.name()) {
            case "marbles" -> watched(marbles(node.at(2), node.flag(3), x), node.number(1));
            case "interval" ->
                    Observable.interval(node.number(1), node.number(2), MILLISECONDS, clock).map(Long::intValue);
            case "timer" -> timer(node.number(1));
            case "never" -> Observable.never();
            case "range" -> Observable.range(0, node.number(1));
            case "error" -> failing(node.number(1));
            case "defer" -> {
                AtomicInteger subscriptions = new AtomicInteger();
                List<Observable<Integer>> flows = inputs(node.at(1), x);
                yield Observable.defer(() -> flows.get(subscriptions.getAndIncrement() % flows.size())).repeat(3);
            }
            case "fromSingle" -> call(node.at(1), 5).toObservable();
            case "amb" -> Observable.amb(inputs(node.at(1), x));
            case "combineLatest" ->
                    Observable.combineLatest(build(node.at(1), x), build(node.at(2), x), Interpreter::mix);
            case "zip" -> Observable.zip(build(node.at(1), x), build(node.at(2), x), Interpreter::mix);
            case "zip3" -> Observable.zip(
                    build(node.at(1), x), build(node.at(2), x), build(node.at(3), x), (a, b, c) -> mix(mix(a, b), c));
            case "mergeDelayError" -> withOneError(Observable.mergeDelayError(inputs(node.at(1), x)));
            case "concatDelayError" -> withOneError(Observable.concatDelayError(inputs(node.at(1), x)));
            default -> throw new IllegalArgumentException(node.name());
        };
    }

    private Observable<Integer> stage(Observable<Integer> up, Node node, int x) {
        Function<Integer, Observable<Integer>> inner = value -> build(node.at(node.items().size() - 1), value);
        Function<Integer, Observable<Integer>> single = value -> call(node.at(2), value).toObservable();
        return switch (node.name()) {
            case "concatWith" -> up.concatWith(build(node.at(1), x));
            case "startWith" -> up.startWithIterable(node.at(1).items().stream().map(Integer.class::cast).toList());
            case "repeat" -> up.repeat(node.number(1));
            case "repeatWhen" -> up.repeatWhen(ends -> {
                AtomicInteger rounds = new AtomicInteger();
                return ends.flatMap(end -> timer(node.number(2)))
                        .takeWhile(tick -> rounds.incrementAndGet() < node.number(1));
            });
            case "retryBackoff" -> retryBackoff(up, node.number(1), node.number(2), node.number(3), node.flag(4));
            case "ambWith" -> up.ambWith(build(node.at(1), x));
            case "withLatestFrom" -> up.withLatestFrom(build(node.at(1), x), Interpreter::mix);
            case "takeUntil" -> up.takeUntil(build(node.at(1), x));
            case "skipUntil" -> up.skipUntil(build(node.at(1), x));
            case "throttleFirst" -> up.throttleFirst(node.number(1), MILLISECONDS, clock);
            case "throttleLatest" -> up.throttleLatest(node.number(1), MILLISECONDS, clock, node.flag(2));
            case "debounce" -> up.debounce(node.number(1), MILLISECONDS, clock);
            case "sample" -> up.sample(node.number(1), MILLISECONDS, clock, node.flag(2));
            case "delay" -> up.delay(node.number(1), MILLISECONDS, clock, node.flag(2));
            case "timeout" -> up.timeout(node.number(1), MILLISECONDS, clock);
            case "timeoutFallback" -> up.timeout(node.number(1), MILLISECONDS, clock, build(node.at(2), x));
            case "timestamp" -> up.timestamp(clock).map(timed -> mix((int) timed.time(), timed.value()));
            case "timeInterval" -> up.timeInterval(clock).map(timed -> mix((int) timed.time(), timed.value()));
            case "buffer" -> digests(up.buffer(node.number(1)), 0);
            case "bufferSkip" -> digests(up.buffer(node.number(1), node.number(2)), node.flag(3) ? node.number(1) : 0);
            case "pairs" -> digests(up.buffer(2, 1), 2);
            case "bufferTime" -> digests(up.buffer(node.number(1), MILLISECONDS, clock), node.flag(2) ? 1 : 0);
            case "bufferTimeOrCount" ->
                    digests(up.buffer(node.number(1), MILLISECONDS, clock, node.number(2)), node.flag(3) ? 1 : 0);
            case "onBackpressureReduce" -> spaced(up).toFlowable(BackpressureStrategy.MISSING)
                    .onBackpressureReduce(Interpreter::mix).toObservable();
            case "window" -> spaced(up).window(node.number(1)).flatMap(window ->
                    node.flag(2) ? window.reduce(Interpreter::mix).toObservable() : window.scan(Interpreter::mix));
            case "groupBy" -> spaced(up).groupBy(value -> value % node.number(1)).flatMap(group ->
                    (node.number(2) > 0 ? group.take(node.number(2)) : group).scan(Interpreter::mix)
                            .map(total -> mix(total, group.getKey())));
            case "flatMap" -> up.flatMap(inner, node.number(1));
            case "switchMap" -> up.switchMap(inner);
            case "exhaustMap" -> up.toFlowable(BackpressureStrategy.DROP)
                    .flatMap(value -> inner.apply(value).toFlowable(BackpressureStrategy.BUFFER), 1).toObservable();
            case "concatMapEager" -> up.concatMapEager(inner, node.number(1), 128);
            case "flatMapSingle" -> up.flatMap(single, node.number(1));
            case "concatMapEagerSingle" -> up.concatMapEager(single, node.number(1), 128);
            case "parallel" -> spaced(up).toFlowable(BackpressureStrategy.BUFFER).parallel(2).runOn(clock)
                    .map(value -> mix(value, 1)).sequential().toObservable();
            case "concatMapDelayError" -> withOneError(up.concatMapDelayError(inner));
            case "switchMapDelayError" -> withOneError(up.switchMapDelayError(inner));
            case "materialize" -> up.materialize().map(told ->
                    told.isOnNext() ? told.getValue() : told.isOnComplete() ? 500 : mix(20, code(told.getError())));
            case "dematerialize" -> up.dematerialize(value -> value == node.number(1) ? Notification.createOnComplete()
                    : value == node.number(2) ? Notification.createOnError(new Failure(value))
                    : Notification.createOnNext(value));
            case "distinct" -> up.distinct();
            case "takeLast" -> up.takeLast(node.number(1));
            case "skipLast" -> up.skipLast(node.number(1));
            case "take" -> take(up, node.number(1));
            case "elementAt" -> up.elementAt(node.number(1)).toObservable();
            case "sorted" -> up.sorted();
            case "sequenceEqual" -> Observable.defer(() -> {
                // RxJava 3.1.5 leaves both sources subscribed after a difference. `end` disposes them.
                var end = PublishSubject.<Boolean>create();
                var result = Observable.sequenceEqual(up.takeUntil(end), build(node.at(1), x).takeUntil(end));
                return result.doOnEvent((value, error) -> end.onNext(true)).toObservable().map(b -> b ? 1 : 0);
            });
            case "join" -> up.join(build(node.at(1), x), left -> timer(node.number(2)), right -> timer(node.number(3)),
                    Interpreter::mix);
            case "takeTime" -> up.take(node.number(1), MILLISECONDS, clock);
            case "skipTime" -> up.skip(node.number(1), MILLISECONDS, clock);
            case "takeLastTime" -> up.takeLast(node.number(1), MILLISECONDS, clock);
            case "skipLastTime" -> up.skipLast(node.number(1), MILLISECONDS, clock);
            case "delaySubscription" -> up.delaySubscription(build(node.at(1), x));
            case "delaySelector" -> up.delay(inner);
            case "debounceSelector" -> up.debounce(inner);
            case "timeoutSelector" -> up.timeout(inner);
            case "bufferSignal" -> digests(up.buffer(build(node.at(1), x)), 0);
            case "bufferBetween" -> digests(up.buffer(build(node.at(1), x), inner), 0);
            case "bufferStep" -> digests(up.buffer(node.number(1), node.number(2)), 0);
            case "bufferTimeStep" -> digests(up.buffer(node.number(1), node.number(2), MILLISECONDS, clock), 0);
            case "windowSignal" -> windowDigests(up.window(build(node.at(1), x)));
            case "windowBetween" -> windowDigests(up.window(build(node.at(1), x), inner));
            case "windowStep" -> windowDigests(up.window(node.number(1), node.number(2)));
            case "windowTime" -> windowDigests(up.window(node.number(1), MILLISECONDS, clock));
            case "windowTimeStep" -> windowDigests(up.window(node.number(1), node.number(2), MILLISECONDS, clock));
            case "sampleSignal" -> up.sample(build(node.at(1), x));
            case "groupByTake" -> up.groupBy(value -> value % node.number(1))
                    .flatMap(group -> group.take(node.number(2)).scan(Interpreter::mix));
            case "groupByIdle" -> up.groupBy(value -> value % node.number(1)).flatMap(group ->
                    group.timeout(node.number(2), MILLISECONDS, clock, Observable.empty()).scan(Interpreter::mix));
            case "publishPairs" -> up.publish(shared -> shared.zipWith(shared.skip(1), Interpreter::mix));
            case "publishPartition" -> up.publish(shared ->
                    shared.filter(value -> value % 2 == 0).mergeWith(marked(shared.filter(value -> value % 3 != 0))));
            case "publishLatest" -> up.publish(shared -> shared.withLatestFrom(shared, Interpreter::mix));
            case "publishHeadTail" -> up.publish(shared -> shared.take(node.number(1)).concatWith(marked(shared)));
            case "publishTake" -> up.publish(shared ->
                    shared.take(node.number(1)).mergeWith(marked(shared.skip(1).take(node.number(1)))));
            case "publishLate" -> up.publish(shared ->
                    shared.mergeWith(timer(node.number(1)).concatMap(tick -> marked(shared))));
            case "publishBursts" ->
                    digests(up.publish(shared -> shared.buffer(shared.debounce(node.number(1), MILLISECONDS, clock))), 1);
            default -> throw new IllegalArgumentException(node.name());
        };
    }

    private List<Observable<Integer>> inputs(Node flows, int x) {
        return flows.nodes().stream().map(flow -> build(flow, x)).toList();
    }

    private Observable<Integer> marbles(Node script, boolean staysOpen, int x) {
        Observable<Integer> played = Observable.fromIterable(script.nodes()).concatMap(step ->
                timer(step.number(0) + x).flatMap(tick -> switch (step.items().size()) {
                    case 1 -> Observable.empty();
                    case 2 -> Observable.just((10 * x + step.number(1)) % MODULUS);
                    default -> failing(step.number(2));
                }));
        return staysOpen ? played.concatWith(Observable.never()) : played;
    }

    private Single<Integer> call(Node work, int value) {
        return Single.timer(work.at(0).number(value % 3), MILLISECONDS, clock)
                .flatMap(tick ->
                        value == work.number(1) ? Single.error(new Failure(value)) : Single.just(mix(value, 7)));
    }

    private Observable<Integer> retryBackoff(Observable<Integer> up, int retries, int first, int cap, boolean resets) {
        return Observable.defer(() -> {
            AtomicInteger attempt = new AtomicInteger();
            return up.doOnNext(value -> attempt.set(resets ? 0 : attempt.get()))
                    .retryWhen(errors -> errors.flatMap(error -> attempt.get() == retries
                            ? Observable.error(error)
                            : timer(Math.min(cap, first << attempt.getAndIncrement()))));
        });
    }

    /** Counts two values at one instant, or an error with a value, as a tie: a queue decides what follows. */
    private Observable<Integer> spaced(Observable<Integer> up) {
        AtomicLong last = new AtomicLong(-1);
        return up.doOnNext(value -> clock.hasTie |= last.getAndSet(clock.millis()) == clock.millis())
                .doOnError(error -> clock.hasTie |= last.get() == clock.millis());
    }

    /** Counts stopping as a window opens as a tie: that subscribes to a source and disposes it at one instant. */
    private Observable<Integer> take(Observable<Integer> up, int count) {
        AtomicInteger taken = new AtomicInteger();
        return up.doOnNext(value -> clock.hasTie |= taken.incrementAndGet() == count && value == OPENED).take(count);
    }

    private Observable<Integer> timer(int millis) {
        return Observable.timer(millis, MILLISECONDS, clock).map(Long::intValue);
    }

    private static Observable<Integer> failing(int code) {
        return Observable.error(() -> new Failure(code));
    }

    private static Observable<Integer> withOneError(Observable<Integer> flow) {
        return flow.onErrorResumeNext(error -> failing(code(error)));
    }

    private static Observable<Integer> digests(Observable<List<Integer>> lists, int leastSize) {
        return lists.filter(list -> list.size() >= leastSize)
                .map(list -> list.stream().reduce(list.size(), Interpreter::mix));
    }

    /** Shows when each window opens, and what it holds when it closes. */
    private static Observable<Integer> windowDigests(Observable<Observable<Integer>> windows) {
        return windows.flatMap(window -> digests(window.toList().toObservable(), 0).startWithItem(OPENED));
    }

    private static Observable<Integer> marked(Observable<Integer> flow) {
        return flow.map(value -> mix(7, value));
    }

    private static int code(Throwable error) {
        if (error instanceof CompositeException several) {
            return several.getExceptions().stream().map(Interpreter::code).reduce(Interpreter::mix).orElseThrow();
        }
        return error instanceof TimeoutException ? TIMED_OUT : ((Failure) error).code;
    }

    private static int mix(int a, int b) {
        return (31 * a + b) % MODULUS;
    }
}
