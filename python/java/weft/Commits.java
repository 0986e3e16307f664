package weft;

import io.delta.storage.HadoopFileSystemLogStore;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.FileChannel;
import java.nio.file.OpenOption;
import java.util.Iterator;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;

// Publishes a log entry by a hard link, as weft does, so that of two racing writers exactly one
// wins. Delta Lake's own way, to look and then rename, is safe only within one JVM.
public class Commits extends HadoopFileSystemLogStore {
    public Commits(Configuration settings) {
        super(settings);
    }

    public void write(Path path, Iterator lines, Boolean overwrite, Configuration settings)
        throws IOException {
        Files files = (Files) path.getFileSystem(settings);
        Path aside = createTempPath(path);
        File draft = files.pathToFile(aside);
        File entry = files.pathToFile(path);
        try {
            OutputStream output = files.create(aside);
            try {
                while (lines.hasNext()) {
                    output.write((lines.next() + "\n").getBytes("UTF-8"));
                }
            } finally {
                output.close();
            }
            if (!overwrite.booleanValue()) {
                java.nio.file.Files.createLink(entry.toPath(), draft.toPath());
            } else if (!draft.renameTo(entry)) {
                throw new IOException("cannot replace " + path);
            }
            FileChannel folder = FileChannel.open(entry.getParentFile().toPath(), new OpenOption[0]);
            try {
                folder.force(true);
            } finally {
                folder.close();
            }
        } finally {
            draft.delete();
        }
    }

    public Boolean isPartialWriteVisible(Path path, Configuration settings) {
        return Boolean.TRUE; // Checkpoints are then written aside, and renamed.
    }
}
