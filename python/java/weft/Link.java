package weft;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.SocketAddress;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;

// Requests to weft. Spark's own compiler builds this folder, so it has no generics and no lambdas.
public final class Link {
    private static final ObjectMapper MAPPER = new ObjectMapper();
    private static SocketChannel channel;
    private static BufferedReader answers;

    private static synchronized String exchange(String line) throws IOException {
        if (channel == null || !channel.isOpen()) { // Interrupting a task closes it.
            SocketAddress address =
                UnixDomainSocketAddress.of(System.getenv("WEFT_SCRATCH") + "/link");
            channel = SocketChannel.open(address);
            answers = new BufferedReader(Channels.newReader(channel, "UTF-8"));
        }
        ByteBuffer bytes = ByteBuffer.wrap((line + "\n").getBytes("UTF-8"));
        while (bytes.hasRemaining()) {
            channel.write(bytes);
        }
        return answers.readLine();
    }

    public static JsonNode ask(String request, String member, String value) {
        ObjectNode question = MAPPER.createObjectNode();
        question.put("ask", request);
        question.put(member, value);
        JsonNode answer;
        try {
            answer = MAPPER.readTree(exchange(question.toString()));
        } catch (IOException problem) {
            throw new UncheckedIOException(problem);
        }
        JsonNode failure = answer.get("failure");
        if (failure != null) {
            String hint = Link.text(failure, "hint");
            throw new IllegalStateException(
                failure.get("message").asText() + (hint.isEmpty() ? "" : "\nhint: " + hint));
        }
        return answer;
    }

    // Empty if the member is absent or null.
    public static String text(JsonNode object, String member) {
        return object.hasNonNull(member) ? object.get(member).asText() : "";
    }

    public static String defaultLakehouse() {
        return text(ask("database", "name", "default"), "usual");
    }

    // The file on this machine that a store's address stands for.
    public static java.io.File resolve(String address) {
        JsonNode found = ask("resolve", "address", address);
        if (!found.has("path")) {
            throw new UnsupportedOperationException("weft does not support Spark on " + address
                + ", which is bound to a remote store; copy the files with notebookutils.fs.cp");
        }
        return new java.io.File(found.get("path").asText());
    }

    public static String lakehouseAddress(String name) {
        return "abfss://00000000-0000-0000-0000-000000000000@onelake.dfs.fabric.microsoft.com/"
            + name + ".Lakehouse";
    }
}
