import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;

/** A JSON array of numbers, words, flags and other arrays: any part of a program or a trace. */
record Node(List<?> items) {
    static Node of(Object... items) {
        return new Node(Arrays.asList(items));
    }

    String name() {
        return (String) items.get(0);
    }

    Node at(int index) {
        return (Node) items.get(index);
    }

    int number(int index) {
        return ((Number) items.get(index)).intValue();
    }

    boolean flag(int index) {
        return (Boolean) items.get(index);
    }

    List<Node> nodes() {
        return items.stream().map(Node.class::cast).toList();
    }

    @Override
    public String toString() {
        return items.stream()
                .map(item -> item instanceof String ? "\"" + item + "\"" : item.toString())
                .collect(Collectors.joining(",", "[", "]"));
    }
}
