// usage: Hdfs DIR NAMENODES HOST...
// Runs Hadoop's own NameNodes, and a DataNode for each host. It takes orders on standard input, a line each:
//
//   stop-datanode I | restart-namenode | fail-over | enter-safe-mode | leave-safe-mode
//   erasure-code FOLDER | write FILE BYTES
import java.io.File;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Scanner;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.SafeModeAction;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;

public class Hdfs {
  static MiniDFSCluster cluster;
  static int nameNodes, active;

  public static void main(String[] args) throws Exception {
    nameNodes = Integer.parseInt(args[1]);
    String[] hosts = Arrays.copyOfRange(args, 2, args.length);
    Configuration conf = new Configuration();
    conf.setLong("dfs.blocksize", 1 << 20);
    conf.setInt("dfs.replication", 2);
    conf.setBoolean("dfs.namenode.redundancy.considerLoad", false);
    conf.setInt("dfs.heartbeat.interval", 1); // so that DataNodes soon find a NameNode that is back
    MiniDFSCluster.Builder builder = new MiniDFSCluster.Builder(conf, new File(args[0])).numDataNodes(hosts.length).hosts(hosts);
    if (nameNodes > 1) {
      builder.nnTopology(MiniDFSNNTopology.simpleHATopology(nameNodes));
    }
    cluster = builder.build();
    cluster.waitActive();
    activate();
    StringBuilder addresses = new StringBuilder("serving");
    for (int i = 0; i < nameNodes; i++) {
      addresses.append(" 127.0.0.1:").append(cluster.getNameNodePort(i));
    }
    cluster.getDataNodes().forEach(node -> addresses.append(" 127.0.0.1:").append(node.getXferPort()));
    System.out.println(addresses);
    Scanner orders = new Scanner(System.in);
    try {
      for (int count = 1; orders.hasNextLine(); count++) {
        obey(orders.nextLine().split(" "));
        System.out.println("done " + count);
      }
    } catch (Exception e) {
      e.printStackTrace();
    }
    System.exit(0);
  }

  static void activate() throws Exception {
    if (nameNodes > 1) {
      cluster.transitionToActive(active);
    }
  }

  static void obey(String[] order) throws Exception {
    switch (order[0]) {
      case "stop-datanode":
        cluster.getDataNodes().get(Integer.parseInt(order[1])).shutdown();
        break;
      case "restart-namenode":
        cluster.restartNameNode(active, false);
        activate();
        break;
      case "fail-over":
        cluster.transitionToStandby(active);
        active = (active + 1) % nameNodes;
        activate();
        break;
      case "enter-safe-mode":
        cluster.getFileSystem(active).setSafeMode(SafeModeAction.ENTER);
        break;
      case "leave-safe-mode":
        cluster.getFileSystem(active).setSafeMode(SafeModeAction.LEAVE);
        break;
      case "erasure-code":
        DistributedFileSystem files = cluster.getFileSystem(active);
        files.enableErasureCodingPolicy("XOR-2-1-1024k");
        files.mkdirs(new Path(order[1]));
        files.setErasureCodingPolicy(new Path(order[1]), "XOR-2-1-1024k");
        break;
      case "write":
        try (OutputStream out = cluster.getFileSystem(active).create(new Path(order[1]))) {
          out.write("x".repeat(Integer.parseInt(order[2])).getBytes());
        }
        break;
      default:
        throw new IllegalArgumentException(order[0]);
    }
  }
}
