import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.reactivex.rxjava3.core.Observable;
import io.reactivex.rxjava3.disposables.Disposable;
import io.reactivex.rxjava3.observables.ConnectableObservable;
import io.reactivex.rxjava3.plugins.RxJavaPlugins;
import java.util.List;
import java.util.Random;

/** Generates programs, runs them on RxJava and prints them with their traces. README.md defines the cases. */
public final class Recorder {
    private static final int MOST_EVENTS = 120;

    public static void main(String[] arguments) {
        // RxJava reports the errors that a disposed pipeline still held, which are no part of a trace.
        RxJavaPlugins.setErrorHandler(error -> {});
        long seed = Long.parseLong(arguments[0]);
        int count = Integer.parseInt(arguments[1]);
        int ties = 0;
        int tooLong = 0;
        Random random = new Random(seed);
        boolean isExtended = arguments.length > 2 && arguments[2].equals("extended");
        List<String> topics = isExtended ? Generator.extendedTopics() : Generator.topics();
        for (int number = 0; number < count; ) {
            String topic = topics.get(number % topics.size());
            boolean isPair = number / topics.size() % 3 != 0;
            Generator generator = new Generator(random);
            Generator.Program program = isExtended ? generator.extendedProgram(topic) : generator.program(topic, isPair);
            Interpreter run = run(program);
            if (run.clock.hasTie) {
                ties++;
            } else if (run.probes.stream().mapToInt(List::size).sum() > MOST_EVENTS) {
                tooLong++;
            } else {
                System.out.printf(
                        "{\"id\":\"rx-%d-%d-%s\",\"program\":{\"flow\":%s,\"share\":%s,%s\"subscribers\":%s},"
                                + "\"trace\":{\"probes\":%s}}%n",
                        seed, number++, topic, program.flow(), program.share(),
                        program.connect() == null ? "" : "\"connect\":" + program.connect() + ",", program.subscribers(),
                        new Node(run.probes.stream().map(Node::new).toList()));
            }
        }
        System.err.printf("%d kept, %d with two events at one instant, %d too long%n", count, ties, tooLong);
    }

    private static Observable<Integer> scheduleConnections(Observable<Integer> cold, Node connect, Clock clock) {
        ConnectableObservable<Integer> flow = connect.number(0) == 0 ? cold.publish() : cold.replay(connect.number(0));
        for (Node span : connect.at(1).nodes()) {
            Runnable start = () -> clock.scheduleDirect(flow.connect()::dispose, span.number(1), MILLISECONDS);
            clock.scheduleDirect(start, span.number(0), MILLISECONDS);
        }
        return flow;
    }

    private static Interpreter run(Generator.Program program) {
        Interpreter run = new Interpreter(program.probes());
        Observable<Integer> cold = run.build(program.flow(), 0);
        Observable<Integer> flow = program.share() ? cold.share()
                : program.connect() != null ? scheduleConnections(cold, program.connect(), run.clock) : cold;
        List<Node> subscribers = program.subscribers().nodes();
        for (int index = 0; index < subscribers.size(); index++) {
            int probe = index;
            Node span = subscribers.get(probe);
            Observable<Integer> watched = run.watched(flow.doOnNext(value -> run.record(probe, value)), probe);
            Runnable subscribe = () -> {
                Disposable subscription = watched.onErrorComplete().subscribe();
                run.clock.scheduleDirect(subscription::dispose, span.number(1), MILLISECONDS);
            };
            run.clock.scheduleDirect(subscribe, span.number(0), MILLISECONDS);
        }
        // Anything that outlives the subscribers shows in the probes.
        run.clock.time.advanceTimeBy(10 * Generator.HORIZON, MILLISECONDS);
        return run;
    }
}
