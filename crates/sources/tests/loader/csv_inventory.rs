//! CSV inventories.

use crate::support::check;

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    for text in [
        "name,cpu,memory_gib,gpu,gpu_model\nn1,7.5,512,8,Tesla T4\nn2,4,16,0,\n",
        "sn,cpu_milli,memory,gpu,gpu_model\nn1,7500,512 GiB,8,Tesla T4\nn2,4000,16Gi,,",
        "GPU Model\t Name \tCPU\tMemory (GiB)\tGPU\rTesla T4\tn1\t7.5\t512\t8\r\tn2\t4\t16\t0\r",
        "sep=;\nname;cpu;memory_mib;gpu;gpu_model\nn1;7,5;524.288;8;Tesla T4\nn2;4;16.384;0;\n",
        "Inventory: March,,\n\n,name,cpu,memory_gib,gpu,gpu_model,,\n,n1,7.5,512,8,\"Tesla T4\",,\n,,,,,,,\n,n2,4,16,0,,,\n",
    ] {
        check(
            &[text],
            "node n1: 7.5 CPU, 512 GiB, 8 GPU; gpu_model=Tesla T4
             node n2: 4 CPU, 16 GiB",
        );
    }
}

#[test]
fn any_resource_may_have_a_column() {
    check(
        &["name,resource:example.com/fpga,Resource: hugepages-2Mi (MiB)\nn1,2,64\n"],
        "node n1: 2 example.com/fpga, 64 MiB hugepages-2Mi",
    );
}

#[test]
fn every_bad_row_is_reported_on_its_line() {
    check(
        &["name,cpu,gpu,rack\r\n\r\nn1,many,2 GiB,\"two\r\nlines\"\r\n,1,0,r\r\nn3,1,5,0,r\r\nn4,\"1,024\",0,r\r\nSaved by Ana,,,\r\nn5,1"],
        "a:3: cpu: `many` is not a number from 0 up, with or without a unit
         a:3: gpu: `GiB` is not a unit of nvidia.com/gpu
         a:5: the row has no node name
         a:6: the row has 5 cells where the header has 4; put a cell that holds the delimiter in quotes
         a:7: cpu: `1,024` could have thousands or decimals; write it with no mark, or add a fourth decimal
         a:8: `Saved by Ana` has no resources; remove the row if it is not a node
         a:9: the row has 2 cells where the header has 4; the file may be cut off",
    );
}

#[test]
fn a_bad_column_is_reported_once() {
    check(
        &["name,memory,cpu,,CPU (m)\nn1,512,1,x,1000\nn2,256,1,y,1000\n"],
        "a:1: column `CPU (m)`: column `cpu` gives the resource cpu too
         a:1: column `memory` has no unit for `512`; write one in the header, as in `memory (GiB)`, or in each cell
         a:1: column 4 has values but no header",
    );
}

#[test]
fn a_table_that_ends_early_is_refused() {
    check(
        &["name,cpu,rack\nn1,1,\"r1\nn2,1,r2\n", "name,cpu\n"],
        "a:2: a quote is never closed; the file may be cut off
         b:1: no rows follow the header; the file may be cut off",
    );
}

#[test]
fn what_is_taken_on_trust_gets_a_warning() {
    check(
        &["name,cpu,memory,gpus\nn1,7.910,,2\nTotal:,7.910,,2\n"],
        "node n1: 7.91 CPU, 2 GPU
         warning a:2: cpu: the point in `7.910` is read as a decimal point
         warning a:2: memory: the cell is empty, so the node has none
         warning a:3: the row `Total` is taken for totals, and is not a node",
    );
}

#[test]
fn a_trace_of_tasks_is_not_an_inventory() {
    check(
        &["name,cpu_milli,pod_phase\np1,500,Running\n"],
        "a: its column `pod_phase` shows a list of tasks, not of nodes",
    );
}

#[test]
fn the_usual_headers_name_resources() {
    for header in [
        "Hostname,CPUs,RAM (GB),GPUs",
        "Host Name,vCPU,mem_gb,num_gpus",
        "node,Cores per node,Memory per node (GB),# GPUs",
        "name,CPU cores,RAM GB,nvidia.com/gpu",
    ] {
        check(&[format!("{header}\nn1,64,512,8\n")], "node n1: 64 CPU, 476.8 GiB, 8 GPU");
    }
    check(
        &["name,cpu,cores,ram_type\nn1,64,32,DDR5\n"],
        "node n1: 64 CPU; cores=32; ram_type=DDR5",
    );
    check(
        &["name,cores,vcpus\nn1,32,64\n"],
        "a:1: column `vcpus`: column `cores` gives the resource cpu too",
    );
}

#[test]
fn a_count_multiplies_its_row() {
    check(
        &["type,count,cpu,zone\nbig,2,64,a\nnone,0,1,a\nbig,1,64,b\n"],
        "node big-0: 64 CPU; type=big; zone=a
         node big-1: 64 CPU; type=big; zone=a
         node big-2: 64 CPU; type=big; zone=b",
    );
    check(&["Nodes,cpu\n2,8\n"], "node node-0: 8 CPU\nnode node-1: 8 CPU");
    check(&["Nodes,cpu\nn1,8\n"], "node n1: 8 CPU");
    check(&["name,qty,cpu\nhead,1,8\n"], "node head: 8 CPU");
    check(&["type,count,cpu\na,2,8\nb,ten,8\n"], "a:3: `ten` is not a number of nodes");
    let (_folder, paths) = crate::support::save(&["type,count,cpu\na,4000000000,8\n"]);
    assert!(allot_sources::loader::load(&paths, None).is_err());
}

#[test]
fn a_state_column_sets_the_state() {
    let text = "name,cpu,Status\na,1,idle\nb,1,\"Ready,SchedulingDisabled\"\nc,1,Not Ready\nd,1,alloc*\ne,1,\n";
    let nodes = crate::support::loaded(&[text]).cluster.describe().nodes;
    let states: Vec<_> = nodes.iter().map(|node| node.state.as_str()).collect();
    assert_eq!(states, ["ready", "cordoned", "down", "down", "ready"]);
    check(&["name,cpu,state\nn1,1,TX\n"], "node n1: 1 CPU; state=TX");
    check(
        &["name,cpu,state\nn1,1,up\nn2,1,ordered\n"],
        "a:3: state: `ordered` is no state that Allot knows; write ready, cordoned or down",
    );
}

#[test]
fn slurms_table_is_read_once_its_memory_has_a_unit() {
    let table = |memory, name| {
        [format!(
            "PARTITION|NODELIST|CPUS|{memory}|GRES\nbatch|{name}|64|512000|gpu:a100:8(S:0,1)\n"
        )]
    };
    check(
        &table("MEMORY", "n1"),
        "a:1: column `MEMORY` has no unit for `512000`; write one in the header, as in `MEMORY (GiB)`, or in each cell",
    );
    check(
        &table("MEMORY (MiB)", "n1"),
        "node n1: 64 CPU, 500 GiB, 8 GPU; gres=gpu:a100:8(S:0,1); partition=batch",
    );
    check(
        &table("MEMORY (MiB)", "n[1-4]"),
        "a:2: `n[1-4]` is a range of nodes; give one row for each, as `sinfo -N` does, or their number in a `nodes` column",
    );
}

#[test]
fn a_code_fence_is_named() {
    check(
        &["```csv\nname,cpu\nn1,64\n```\n"],
        "a:4: this line is a Markdown code fence; remove it, and the one that opens the file",
    );
}
