//! Scheduling order: among queues, within a leaf, and among a leaf's users.

use allot_model::policy::UserLimitPolicy;

use crate::builders::*;
use crate::clock::*;

fn cores_of(count: u32) -> ClusterBuilder {
    given().node(node("n", &format!("cpu={count}"), ""))
}

fn greedy(id: &str, queue: &str) -> App {
    app(id, queue).tasks(100, "cpu=1")
}

#[test]
fn queues_that_all_wait_get_room_in_proportion_to_their_guarantees_at_every_level() {
    let cluster = cores_of(40)
        .queue(queue("a").guaranteed("1w"))
        .queue(queue("b").guaranteed("3w"))
        .queue(queue("b.x").guaranteed("1w"))
        .queue(queue("b.y").guaranteed("2w"))
        .app(greedy("a", "a"))
        .app(greedy("x", "b.x"))
        .app(greedy("y", "b.y"))
        .run();
    assert_eq!(running(&cluster, ["a", "x", "y"]), [10, 10, 20]);
}

#[test]
fn what_a_queue_leaves_idle_goes_to_its_siblings_first() {
    let cluster = cores_of(40)
        .queue(queue("a").guaranteed("50%"))
        .queue(queue("b").guaranteed("50%"))
        .queue(queue("b.x").guaranteed("10%"))
        .queue(queue("b.idle").guaranteed("90%"))
        .app(greedy("a", "a"))
        .app(greedy("x", "b.x"))
        .run();
    assert_eq!(running(&cluster, ["a", "x"]), [20, 20]);
}

/// Which of `a` and `b` gets the last free core, when each already holds something.
fn winner(a: Queue, held_by_a: &str, b: Queue, held_by_b: &str) -> [u64; 2] {
    let last = |id| app(id, id).tasks(1, "cpu=1").selecting("last");
    let cluster = given()
        .node(node("n", "cpu=99 memory=100 gpu=10", ""))
        .node(node("last", "cpu=1", "last=1"))
        .queue(a)
        .queue(b)
        .app(app("held-a", "a").running("n", held_by_a))
        .app(app("held-b", "b").running("n", held_by_b))
        .app(last("a"))
        .app(last("b"))
        .run();
    running(&cluster, ["a", "b"])
}

#[test]
fn a_share_is_the_greatest_over_the_guaranteed_resources_alone() {
    let b = || queue("b").guaranteed("cpu=10");
    let held = "cpu=1 gpu=4";
    assert_eq!(winner(queue("a").guaranteed("cpu=10 gpu=5"), held, b(), "cpu=5"), [0, 1]);
    assert_eq!(winner(queue("a").guaranteed("cpu=10"), held, b(), "cpu=5"), [1, 0]);
}

#[test]
fn queues_with_no_guarantee_come_last_and_by_dominant_share() {
    assert_eq!(winner(queue("a"), "", queue("b").guaranteed("cpu=1"), "cpu=50"), [0, 1]);
    assert_eq!(winner(queue("a"), "cpu=1 gpu=3", queue("b"), "cpu=20 memory=20"), [0, 1]);
    assert_eq!(winner(queue("a"), "cpu=1 gpu=1", queue("b"), "cpu=20 memory=20"), [1, 0]);
}

#[test]
fn a_share_is_on_the_partition_if_the_guarantee_is_and_else_across_the_cluster() {
    let split = |guarantee: fn(Queue) -> Queue| {
        let cluster = cores_of(10)
            .pool("p", 1, "cpu=10")
            .queue(guarantee(queue("a")))
            .queue(guarantee(queue("b")))
            .app(app("elsewhere", "a").running("n", "cpu=6"))
            .app(greedy("a", "a").on("p"))
            .app(greedy("b", "b").on("p"))
            .run();
        running(&cluster, ["a", "b"])
    };
    assert_eq!(split(|queue| queue.guaranteed("50%").guaranteed_on("p", "50%")), [5, 5]);
    assert_eq!(split(|queue| queue.guaranteed("50%")), [2, 8]);
}

#[test]
fn a_leaf_goes_by_priority_and_then_by_arrival_or_fairly() {
    let split = |leaf: Queue| {
        let cluster = cores_of(10)
            .queue(leaf)
            .app(greedy("first", "q"))
            .app(greedy("second", "q"))
            .app(app("urgent", "q").priority(1).tasks(6, "cpu=1"))
            .run();
        running(&cluster, ["first", "second", "urgent"])
    };
    assert_eq!(split(queue("q")), [4, 0, 6]);
    assert_eq!(split(queue("q").fair()), [2, 2, 6]);
}

#[test]
fn a_fair_queue_counts_what_each_already_holds_and_its_children_are_fair_too() {
    let cluster = cores_of(10)
        .queue(queue("top").fair())
        .queue(queue("top.q"))
        .app(greedy("first", "top.q").running("n", "cpu=4"))
        .app(greedy("second", "top.q"))
        .run();
    assert_eq!(["first", "second"].map(|id| cores(&status(&cluster, id).used)), [5, 5]);
}

#[test]
fn a_task_that_cannot_run_starves_neither_its_application_nor_its_queue_nor_others() {
    let mut cluster = cores_of(4).queue(queue("a").guaranteed("100%")).queue(queue("b")).then([
        app("stuck", "a").priority(9).tasks(1, "cpu=5").tasks(1, "gpu=1").tasks(1, "cpu=1"),
        app("behind", "a").tasks(1, "cpu=1"),
        app("other", "b").tasks(1, "cpu=1"),
    ]);
    arrive(&mut cluster, 600, [app("late", "b").tasks(1, "cpu=1")]);
    assert_eq!(running(&cluster, ["stuck", "behind", "other", "late"]), [1; 4]);
}

#[test]
fn a_users_cap_covers_all_their_applications_below_the_queue() {
    let cluster = cores_of(20)
        .queue(queue("top").sharing(user_max("cpu=5")))
        .queue(queue("top.a"))
        .queue(queue("top.b"))
        .then([
            app("one", "top.a").by("ann").tasks(3, "cpu=1"),
            greedy("two", "top.b").by("ann"),
            greedy("other", "top.b").by("bo"),
            app("large", "top.a").by("cy").tasks(1, "cpu=6"),
        ]);
    assert_eq!(running(&cluster, ["one", "two", "other", "large"]), [3, 2, 5, 0]);
    assert!(status(&cluster, "two").message.contains("ann"));
}

#[test]
fn a_users_cap_on_one_partition_leaves_the_others_open() {
    let cluster = cores_of(10)
        .pool("p", 1, "cpu=10")
        .queue(queue("q").sharing_on("p", user_max("cpu=2")))
        .then([app("x", "q").by("ann").on("p default").tasks(6, "cpu=1")]);
    assert_eq!(["p0", "n"].map(|node| count_on(&cluster, "x", node)), [2, 4]);
}

#[test]
fn a_user_at_a_cap_goes_on_when_their_own_work_ends() {
    let mut cluster = cores_of(10)
        .queue(queue("q").sharing(user_max("cpu=2")))
        .app(app("first", "q").by("ann").tasks(2, "cpu=1").lasting(5))
        .app(greedy("second", "q").by("ann"))
        .run();
    assert_eq!(running(&cluster, ["second"]), [0]);
    until(&mut cluster, 5);
    assert_eq!(running(&cluster, ["second"]), [2]);
}

#[test]
fn the_factor_is_a_multiple_of_the_guarantee_that_only_a_first_task_passes() {
    let cluster =
        cores_of(100).queue(queue("q").guaranteed("10%").sharing(user_factor("1.5"))).then([
            app("small", "q").by("ann").tasks(100, "cpu=2"),
            app("large", "q").by("bo").tasks(2, "cpu=20"),
        ]);
    // YARN would run an eighth, since it stops a user only once they are past the limit.
    assert_eq!(running(&cluster, ["small", "large"]), [7, 1]);
}

#[test]
fn the_factor_follows_the_guarantee_of_each_partition() {
    let leaf = queue("q").guaranteed_on("default", "20%").guaranteed_on("p", "50%");
    let cluster = cores_of(10)
        .pool("p", 1, "cpu=10")
        .queue(leaf.sharing(user_factor("1")))
        .then([greedy("here", "q").by("ann"), greedy("there", "q").by("ann").on("p")]);
    assert_eq!(running(&cluster, ["here", "there"]), [2, 5]);
}

/// The example in YARN's manual: with 25%, two users get half each, and five leave one waiting.
#[test]
fn users_divide_a_queue_down_to_the_minimum_percent() {
    let split = |users: &[&str]| {
        let leaf = queue("q").guaranteed("100%").sharing(minimum_percent("25"));
        let all = |given: ClusterBuilder, user: &&str| given.app(greedy(user, "q").by(user));
        let cluster = users.iter().fold(cores_of(12).queue(leaf), all).run();
        users.iter().map(|user| status(&cluster, user).running).collect::<Vec<_>>()
    };
    assert_eq!(split(&["a"]), [12]);
    assert_eq!(split(&["a", "b"]), [6, 6]);
    assert_eq!(split(&["a", "b", "c"]), [4, 4, 4]);
    assert_eq!(split(&["a", "b", "c", "d", "e"]), [3, 3, 3, 3, 0]);
}

#[test]
fn a_user_whose_work_cannot_run_keeps_no_room_idle() {
    let cluster = cores_of(12)
        .queue(queue("q").guaranteed("100%").sharing(minimum_percent("25")))
        .app(app("stuck", "q").by("ann").tasks(1, "gpu=1"))
        .app(greedy("one", "q").by("bo"))
        .app(greedy("other", "q").by("cy"))
        .run();
    assert_eq!(running(&cluster, ["one", "other"]), [6, 6]);
}

#[test]
fn an_applications_tasks_wait_for_its_driver() {
    let mut cluster =
        cores_of(4).app(app("x", "root").tasks(2, "cpu=1").driver("cpu=1").selecting("k")).run();
    assert_eq!(running(&cluster, ["x"]), [0]);
    cluster.put_nodes(vec![node("k", "cpu=1", "k=1")]).unwrap();
    run_at(&mut cluster, 1);
    assert_eq!(hosts(&cluster, "x"), ["k", "n", "n"]);
}

#[test]
fn drivers_keep_to_their_share_so_that_tasks_have_room() {
    let ids = ["1", "2", "3", "4"];
    let split = |sharing: UserLimitPolicy| {
        let leaf = queue("q").guaranteed("100%").sharing(sharing);
        let all = |given: ClusterBuilder, id: &&str| {
            given.app(app(id, "q").driver("cpu=2").tasks(1, "cpu=1"))
        };
        running(&ids.iter().fold(cores_of(20).queue(leaf), all).run(), ids)
    };
    assert_eq!(split(UserLimitPolicy::default()), [2, 2, 2, 2]);
    assert_eq!(split(driver_share("25")), [2, 2, 0, 0]);
    assert_eq!(split(driver_share("1")), [2, 0, 0, 0], "the first driver always starts");
}

#[test]
fn the_drivers_share_of_one_partition_leaves_the_others_open() {
    let leaf = queue("q").guaranteed_on("p", "100%").sharing_on("p", driver_share("10"));
    let driver = |id, partition| app(id, "q").driver("cpu=1").on(partition);
    let cluster = cores_of(10).pool("p", 1, "cpu=10").queue(leaf).then([
        driver("p1", "p"),
        driver("p2", "p"),
        driver("d1", "default"),
        driver("d2", "default"),
    ]);
    assert_eq!(running(&cluster, ["p1", "p2", "d1", "d2"]), [1, 0, 1, 1]);
}

#[test]
fn an_application_held_by_the_cap_says_so_though_the_nodes_are_idle() {
    let one = |id| app(id, "q").tasks(1, "cpu=5");
    let cluster = cores_of(100).queue(queue("q").applications(2)).then(["x", "y", "z"].map(one));
    assert_eq!(running(&cluster, ["x", "y", "z"]), [1, 1, 0]);
    assert!(status(&cluster, "z").message.contains("2 applications"));
}

#[test]
fn the_cap_on_one_users_applications_holds_up_no_other_user() {
    let one = |id, user| app(id, "q").by(user).tasks(1, "cpu=1");
    let mut cluster = cores_of(10).queue(queue("q").applications_per_user(1)).then([
        one("first", "ann"),
        one("second", "ann"),
        one("other", "bo"),
    ]);
    assert_eq!(running(&cluster, ["first", "second", "other"]), [1, 0, 1]);
    cluster.end_app("first", false).unwrap();
    settle(&mut cluster);
    assert_eq!(running(&cluster, ["second"]), [1]);
}
