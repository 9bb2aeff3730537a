(** Jensen's inequality for a jointly convex function of two risks, under a posterior.

    The points of the law are merged one at a time into their barycentre, which needs only the definition of
    convexity. So the function may be discontinuous on the boundary of the unit square. *)

From Coq Require Import Reals List Lra.
From PacBayes Require Import Validity.

(** Delta is convex on the unit square. *)
Definition jointly_convex (Delta : R -> R -> R) : Prop :=
  forall t x p x' p', 0 <= t <= 1 -> 0 <= x <= 1 -> 0 <= p <= 1 -> 0 <= x' <= 1 -> 0 <= p' <= 1 ->
  Delta (t * x + (1 - t) * x') (t * p + (1 - t) * p') <= t * Delta x p + (1 - t) * Delta x' p'.

Lemma mixture_in_unit_interval t x x' :
  0 <= t <= 1 -> 0 <= x <= 1 -> 0 <= x' <= 1 -> 0 <= t * x + (1 - t) * x' <= 1.
Proof. intros. nra. Qed.

Lemma share_of_total v w : 0 <= v -> 0 <= w -> exists t, 0 <= t <= 1 /\ v = (v + w) * t.
Proof.
  intros. destruct (Req_dec (v + w) 0); [exists 0; lra|].
  assert (share : v = (v + w) * (v / (v + w))) by (field; assumption).
  exists (v / (v + w)). split; [nra | exact share].
Qed.

(** The inequality for weights of any total mass, whose barycentre is (x, p). *)
Lemma jensen_at_barycentre {A} (mu : law A) Delta d f g : jointly_convex Delta ->
  (forall w a, In (w, a) mu -> 0 <= w * d a) -> (forall a, 0 <= f a <= 1) -> (forall a, 0 <= g a <= 1) ->
  exists x p, 0 <= mean mu d /\ 0 <= x <= 1 /\ 0 <= p <= 1 /\
    mean mu (fun a => d a * f a) = mean mu d * x /\ mean mu (fun a => d a * g a) = mean mu d * p /\
    mean mu d * Delta x p <= mean mu (fun a => d a * Delta (f a) (g a)).
Proof.
  intros convex weights f_range g_range. induction mu as [|[w a] mu IH]; simpl in *; [exists 0, 0; lra|].
  destruct IH as (x & p & mass & x_range & p_range & -> & -> & below); [auto|].
  assert (weight : 0 <= w * d a) by auto.
  destruct (share_of_total _ _ weight mass) as (t & t_range & share).
  remember (w * d a + mean mu d) as total. assert (total_sign : 0 <= total) by lra.
  replace (mean mu d) with (total * (1 - t)) in below |- * by lra.
  specialize (convex t _ _ x p t_range (f_range a) (g_range a) x_range p_range).
  apply (Rmult_le_compat_l total) in convex; [|exact total_sign].
  pose proof (mixture_in_unit_interval t _ x t_range (f_range a) x_range).
  pose proof (mixture_in_unit_interval t _ p t_range (g_range a) p_range).
  exists (t * f a + (1 - t) * x), (t * g a + (1 - t) * p).
  rewrite <- !(Rmult_assoc w), share. lra.
Qed.

Lemma jensen_jointly_convex {P} (rho : posterior P) Delta f g : jointly_convex Delta ->
  (forall h, 0 <= f h <= 1) -> (forall h, 0 <= g h <= 1) ->
  Delta (posterior_mean rho f) (posterior_mean rho g) <= posterior_mean rho (fun h => Delta (f h) (g h)).
Proof.
  intros convex f_range g_range. unfold posterior_mean.
  destruct (jensen_at_barycentre (prior P) Delta (density rho) f g)
    as (x & p & _ & _ & _ & -> & -> & below); try assumption.
  - intros w h member. apply Rmult_le_pos; [|apply density_is_nonnegative].
    exact (proj1 (prior_is_probability P) w h member).
  - rewrite density_has_mean_one, !Rmult_1_l in *. exact below.
Qed.
