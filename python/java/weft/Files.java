package weft;

import java.io.File;
import java.io.FileNotFoundException;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.util.ArrayList;
import java.util.Arrays;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;

// Every scheme that a notebook uses, as the folders that weft says they stand for. Unlike Hadoop's
// local file system it keeps no checksum files, which others' writes would leave stale, and starts
// no chmod or ls.
public class Files extends RawLocalFileSystem {
    private static final long BLOCK_BYTES = 128L << 20;
    private URI uri;

    public void initialize(URI name, Configuration settings) throws IOException {
        String authority = name.getAuthority();
        uri = URI.create(name.getScheme() + "://" + (authority == null ? "/" : authority));
        super.initialize(name, settings);
    }

    public URI getUri() {
        return uri == null ? URI.create("file:///") : uri;
    }

    public String getScheme() {
        return getUri().getScheme();
    }

    protected void checkPath(Path path) {}

    private static Path inFull(Path path) {
        String inner = path.toUri().getPath();
        boolean isBare = path.toUri().getScheme() == null;
        if (inner.startsWith("/") && !(isBare && inner.matches("/(Files|Tables)(/.*)?"))) {
            return path;
        }
        String lakehouse = Link.defaultLakehouse();
        if (lakehouse.isEmpty()) {
            throw new IllegalArgumentException("'" + path + "' is relative, and there is no default "
                + "lakehouse; name one in weft.json: \"notebooks\": {\"lakehouse\": \"NAME\"}");
        }
        return new Path(Link.lakehouseAddress(lakehouse) + "/" + inner);
    }

    // Spark joins relative paths to this itself.
    public Path getWorkingDirectory() {
        String lakehouse = Link.defaultLakehouse();
        return new Path(lakehouse.isEmpty() ? "file:/lakehouse/default"
                                            : Link.lakehouseAddress(lakehouse));
    }

    public Path makeQualified(Path path) {
        Path whole = inFull(path);
        return whole.toUri().getScheme() == null ? whole.makeQualified(getUri(), whole) : whole;
    }

    public File pathToFile(Path path) {
        URI address = makeQualified(path).toUri();
        if (address.getScheme().equals("file")) {
            return new File(address.getPath());
        }
        if (address.getScheme().equals("dbfs")) {
            return Link.resolve("dbfs:" + address.getPath());
        }
        return Link.resolve(address.getScheme() + "://" + address.getAuthority() + address.getPath());
    }

    private static FileStatus describe(File file, Path path) {
        boolean isFolder = file.isDirectory();
        return new FileStatus(isFolder ? 0 : file.length(), isFolder, 1, BLOCK_BYTES,
                              file.lastModified(), path);
    }

    public FileStatus getFileStatus(Path path) throws IOException {
        Path whole = makeQualified(path);
        // Above an item there is only the workspace.
        if (String.valueOf(whole.toUri().getHost()).contains("onelake.") && whole.isRoot()) {
            return new FileStatus(0, true, 1, BLOCK_BYTES, 0, whole);
        }
        File file = pathToFile(whole);
        if (!file.exists()) {
            throw new FileNotFoundException(whole + " does not exist");
        }
        return describe(file, whole);
    }

    public boolean exists(Path path) throws IOException {
        try {
            return getFileStatus(path) != null;
        } catch (FileNotFoundException absent) {
            return false;
        }
    }

    public FileStatus[] listStatus(Path path) throws IOException {
        FileStatus own = getFileStatus(path);
        if (!own.isDirectory()) {
            return new FileStatus[] {own};
        }
        File folder = pathToFile(path);
        String[] names = folder.list();
        if (names == null) {
            throw new IOException("cannot list " + path);
        }
        Arrays.sort((Object[]) names);
        ArrayList found = new ArrayList();
        for (String name : names) {
            File file = new File(folder, name);
            if (file.exists()) {
                found.add(describe(file, new Path(own.getPath(), new Path(null, null, name))));
            }
        }
        return (FileStatus[]) found.toArray(new FileStatus[0]);
    }

    public boolean mkdirs(Path path, FsPermission permission) throws IOException {
        File folder = pathToFile(path);
        return folder.mkdirs() || folder.isDirectory();
    }

    public boolean mkdirs(Path path) throws IOException {
        return mkdirs(path, null);
    }

    public void setPermission(Path path, FsPermission permission) throws IOException {}

    // A commit must never reach the disk before the files that it names.
    protected OutputStream createOutputStreamWithMode(Path path, boolean append, FsPermission mode)
        throws IOException {
        return new FileOutputStream(pathToFile(path), append) {
            public void close() throws IOException {
                if (getFD().valid()) {
                    getFD().sync();
                }
                super.close();
            }
        };
    }

    public boolean delete(Path path, boolean recursive) throws IOException {
        Path whole = makeQualified(path);
        if (String.valueOf(whole.toUri().getHost()).contains("onelake.")) {
            Link.ask("removable", "address", whole.toString());
        }
        return super.delete(whole, recursive);
    }
}
