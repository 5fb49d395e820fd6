import io.reactivex.rxjava3.core.Scheduler;
import io.reactivex.rxjava3.disposables.Disposable;
import io.reactivex.rxjava3.schedulers.TestScheduler;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/** A TestScheduler that notices when two timers are set for one instant. */
final class Clock extends Scheduler {
    final TestScheduler time = new TestScheduler();
    private final Set<Long> deadlines = new HashSet<>();
    boolean hasTie;

    long millis() {
        return now(TimeUnit.MILLISECONDS);
    }

    @Override
    public long now(TimeUnit unit) {
        return time.now(unit);
    }

    @Override
    public Worker createWorker() {
        Worker worker = time.createWorker();
        return new Worker() {
            @Override
            public Disposable schedule(Runnable task, long delay, TimeUnit unit) {
                hasTie |= delay > 0 && !deadlines.add(millis() + unit.toMillis(delay));
                return worker.schedule(task, delay, unit);
            }

            @Override
            public long now(TimeUnit unit) {
                return time.now(unit);
            }

            @Override
            public void dispose() {
                worker.dispose();
            }

            @Override
            public boolean isDisposed() {
                return worker.isDisposed();
            }
        };
    }
}
