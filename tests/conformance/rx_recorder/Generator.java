import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Makes one random program. */
final class Generator {
    static final int HORIZON = 20_000;

    private static final List<String> SOURCES = List.of(
            "interval", "timer", "never", "error", "defer", "fromSingle", "amb", "combineLatest", "zip", "zip3",
            "mergeDelayError", "concatDelayError");
    private static final List<String> STAGES = List.of(
            "concatWith", "startWith", "repeat", "repeatWhen", "retryBackoff", "ambWith", "withLatestFrom", "takeUntil",
            "skipUntil", "throttleFirst", "throttleLatest", "debounce", "sample", "delay", "timeout", "timeoutFallback",
            "timestamp", "timeInterval", "buffer", "bufferSkip", "pairs", "bufferTime", "bufferTimeOrCount",
            "onBackpressureReduce", "window", "groupBy", "flatMap", "switchMap", "exhaustMap", "concatMapEager",
            "flatMapSingle", "concatMapEagerSingle", "parallel", "concatMapDelayError", "switchMapDelayError",
            "materialize", "dematerialize", "distinct", "takeLast", "skipLast", "take");

    /** The stages that collect a source for several uses, or divide it into ranges. */
    private static final List<String> MULTICAST_STAGES = List.of(
            "bufferSignal", "bufferBetween", "bufferStep", "bufferTimeStep", "windowSignal", "windowBetween",
            "windowStep", "windowTime", "windowTimeStep", "sampleSignal", "groupByTake", "groupByIdle", "publishPairs",
            "publishPartition", "publishLatest", "publishHeadTail", "publishTake", "publishLate", "publishBursts");

    /** The stages that the porting guide has recipes for. */
    private static final List<String> RECIPE_STAGES = List.of(
            "elementAt", "sorted", "sequenceEqual", "join", "takeTime", "skipTime", "takeLastTime", "skipLastTime",
            "delaySubscription", "delaySelector", "debounceSelector", "timeoutSelector");

    /** `connect` is the replay count and the connections, if the flow is connectable. */
    record Program(Node flow, boolean share, Node connect, Node subscribers, int probes) {}

    private final Random random;
    private int probes;

    Generator(Random random) {
        this.random = random;
    }

    static List<String> topics() {
        return Stream.of(SOURCES, STAGES, List.of("share")).flatMap(List::stream).toList();
    }

    /** The operator `topic`, alone or with one more before or after it. */
    Program program(String topic, boolean isPair) {
        boolean share = topic.equals("share");
        Node subscribers = share ? some(2, 4, () -> Node.of(between(1, 6000), between(500, 6000)))
                : Node.of(Node.of(0, chance(30) ? between(500, 6000) : HORIZON));
        probes = subscribers.items().size();
        List<Node> flow = new ArrayList<>(List.of(SOURCES.contains(topic) ? source(topic) : marbles(9)));
        if (STAGES.contains(topic)) {
            flow.add(stage(topic));
        }
        if (isPair) {
            flow.add(between(1, flow.size()), stage(STAGES.get(random.nextInt(STAGES.size()))));
        }
        return new Program(new Node(flow), share, null, subscribers, probes);
    }

    static List<String> extendedTopics() {
        return Stream.of(MULTICAST_STAGES, RECIPE_STAGES, List.of("connect", "replay")).flatMap(List::stream).toList();
    }

    /** The operator `topic` on a source that is timed, endless or synchronous, and perhaps a `take` after it. */
    Program extendedProgram(String topic) {
        boolean isConnectable = topic.matches("connect|replay");
        Node subscribers = isConnectable ? some(2, 4, () -> Node.of(between(1, 9000), between(500, 6000)))
                : Node.of(Node.of(0, chance(30) ? between(500, 6000) : HORIZON));
        probes = subscribers.items().size();
        List<Node> flow = new ArrayList<>(List.of(
                chance(60) ? marbles(9) : chance(50) ? source("interval") : Node.of("range", between(0, 9))));
        if (isConnectable) {
            int start = between(1, 3000);
            int span = between(500, 6000);
            Node first = Node.of(start, span);
            Node connections = chance(50) ? Node.of(first) : Node.of(first, Node.of(start + span + time(), HORIZON));
            Node connect = Node.of(topic.equals("replay") ? between(1, 4) : 0, connections);
            return new Program(new Node(flow), false, connect, subscribers, probes);
        }
        flow.add(stage(topic));
        boolean isEndless = topic.matches("publish(Pairs|Partition|Latest|HeadTail|Take)|.*rStep|windowStep|groupByTake")
                && chance(20);
        if (isEndless) {
            flow.set(0, Node.of("range", Integer.MAX_VALUE));
        }
        if (isEndless ? !topic.equals("publishTake") : chance(20)) {
            flow.add(stage("take"));
        }
        return new Program(new Node(flow), false, null, subscribers, probes);
    }

    private Node source(String name) {
        return switch (name) {
            case "interval" -> Node.of(name, chance(30) ? 0 : time(), between(700, 2500));
            case "timer" -> Node.of(name, time());
            case "never" -> Node.of(name);
            case "error" -> Node.of(name, code());
            case "defer" -> Node.of(name, some(2, 3, () -> input(3)));
            case "fromSingle" -> Node.of(name, work());
            case "combineLatest", "zip" -> Node.of(name, input(5), input(5));
            case "zip3" -> Node.of(name, input(6), input(6), input(6));
            default -> Node.of(name, some(2, 3, () -> input(4)));
        };
    }

    private Node stage(String name) {
        return switch (name) {
            case "concatWith", "ambWith", "withLatestFrom" -> Node.of(name, input(4));
            case "takeUntil", "skipUntil" -> Node.of(name, Node.of(marbles(1, 4)));
            case "startWith" -> Node.of(name, some(1, 3, this::value));
            case "repeat", "takeLast", "skipLast" -> Node.of(name, between(0, 3));
            case "buffer", "take" -> Node.of(name, between(1, 4));
            case "repeatWhen" -> Node.of(name, between(1, 3), time());
            case "retryBackoff" -> Node.of(name, between(0, 4), between(100, 600), between(400, 2000), chance(30));
            case "throttleFirst", "debounce" -> Node.of(name, time());
            case "throttleLatest", "sample", "delay", "bufferTime" -> Node.of(name, between(500, 2500), chance(50));
            case "timeout" -> Node.of(name, between(700, 1600));
            case "timeoutFallback" -> Node.of(name, between(700, 1600), input(3));
            case "bufferSkip" -> Node.of(name, between(1, 4), between(1, 4), chance(50));
            case "bufferTimeOrCount" -> Node.of(name, between(900, 3500), between(1, 3), chance(50));
            case "window" -> Node.of(name, between(1, 4), chance(50));
            case "groupBy" -> Node.of(name, between(2, 4), chance(50) ? 0 : between(1, 3));
            case "flatMap", "concatMapEager" -> Node.of(name, concurrency(), inner());
            case "flatMapSingle", "concatMapEagerSingle" -> Node.of(name, concurrency(), work());
            case "switchMap", "exhaustMap" -> Node.of(name, inner());
            case "concatMapDelayError", "switchMapDelayError" -> Node.of(name, input(2));
            case "dematerialize" -> Node.of(name, value(), value());
            case "bufferSignal", "windowSignal", "sampleSignal" -> Node.of(name, Node.of(marbles(5, 2)));
            case "bufferBetween", "windowBetween" -> Node.of(name, input(4), Node.of(marbles(1, 2)));
            case "bufferStep", "windowStep", "groupByTake" -> Node.of(name, between(1, 4), between(1, 4));
            case "bufferTimeStep", "windowTimeStep" -> Node.of(name, between(500, 3000), between(900, 3000));
            case "windowTime", "publishLate", "publishBursts" -> Node.of(name, between(500, 2500));
            case "groupByIdle" -> Node.of(name, between(1, 3), between(500, 2500));
            case "sequenceEqual" -> Node.of(name, chance(50) ? input(2) : Node.of(Node.of("range", between(0, 9))));
            case "join" -> Node.of(name, input(5), time(), time());
            case "takeTime", "skipTime", "takeLastTime", "skipLastTime" -> Node.of(name, between(500, 4000));
            case "delaySubscription", "delaySelector", "debounceSelector", "timeoutSelector" ->
                    Node.of(name, Node.of(marbles(1)));
            case "elementAt", "publishHeadTail", "publishTake" -> Node.of(name, between(1, 3));
            default -> Node.of(name);
        };
    }

    private Node input(int mostValues) {
        return Node.of(marbles(mostValues));
    }

    private Node inner() {
        return Node.of(Node.of("marbles", probes++, script(3, 1, 12), false));
    }

    private Node marbles(int mostValues) {
        return marbles(mostValues, 1);
    }

    private Node marbles(int mostValues, int slowness) {
        return Node.of("marbles", probes++, script(mostValues, slowness, 30), chance(12));
    }

    private Node script(int mostValues, int slowness, int percentFailing) {
        List<Node> steps = new ArrayList<>();
        for (int left = Math.max(between(0, mostValues), between(0, mostValues)); left > 0; left--) {
            steps.add(Node.of(slowness * time(), value()));
        }
        steps.add(chance(percentFailing) ? Node.of(slowness * time(), "fail", code()) : Node.of(slowness * time()));
        return new Node(steps);
    }

    /** How long a call takes for each of the values modulo 3, and which value makes it fail. */
    private Node work() {
        return Node.of(some(3, 3, () -> between(100, 3000)), chance(50) ? value() : 1000);
    }

    private int concurrency() {
        return chance(40) ? 1000 : between(1, 3);
    }

    private Node some(int least, int most, Supplier<?> item) {
        return new Node(Stream.generate(item).limit(between(least, most)).toList());
    }

    private int time() {
        return between(50, 1500);
    }

    private int value() {
        return between(0, 9);
    }

    private int code() {
        return between(1, 9);
    }

    private boolean chance(int percent) {
        return random.nextInt(100) < percent;
    }

    private int between(int least, int most) {
        return random.nextInt(least, most + 1);
    }
}
